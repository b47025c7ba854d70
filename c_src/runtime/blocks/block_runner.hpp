// A block runner runs blocks in order, each on the narrowest of the site's kernels that can take
// it. A call has one, and so does each of its tasks.
#pragma once

#include "jit/site.hpp"
#include "runtime/blocks/total.hpp"

namespace pelemay::runtime {

// These are the types that a reader saw, and so that a kernel must accept.
struct ElementTypes {
  KindSet kinds;
  bool wide = false;  // whether an integer had more than kNarrowInputBits
};

constexpr bool is_narrow(int64_t value) {
  constexpr int64_t kLimit = int64_t{1} << kNarrowInputBits;
  return value >= -kLimit && value < kLimit;
}

class BlockRunner {
 public:
  explicit BlockRunner(Site* site) : site_(site) {}

  void widen(ElementTypes types);
  // `run` fills the block's output columns, kinds included, or adds the block to the total.
  Bailout run(PelemayBlock& block);

  // Floats must be added in order, so a task lists them, and `merge` adds up those `terms`. The
  // runner knows whether to expect floats once it has run a block.
  [[nodiscard]] Signature signature_for_tasks() const;
  Bailout merge(const BlockRunner& task, const PelemayBlock& terms);

  Signature signature;  // only `widen` may change it once a block has run
  KindSet results;      // the kinds of every result so far
  Total total;
  bool ran_vectors = false;

 private:
  void widen(Width width);
  Bailout add_to_total(const PelemayBlock& block, KindSet kinds);
  Bailout find_kernel();

  Site* site_;
  const Kernel* kernel_ = nullptr;
};

}  // namespace pelemay::runtime
