// Runs the blocks of one call, each on the narrowest of the site's kernels that can do it.
#pragma once

#include "compiler/bailout.hpp"
#include "jit/site.hpp"
#include "runtime/blocks/total.hpp"

namespace pelemay {

// What a reader saw, and so what a kernel must accept.
struct Sighting {
  KindSet kinds;
  bool wide = false;  // an integer past kNarrowInputBits
};

constexpr bool is_narrow(int64_t value) {
  constexpr int64_t kLimit = int64_t{1} << kNarrowInputBits;
  return value >= -kLimit && value < kLimit;
}

class Call {
 public:
  explicit Call(Site& site) : site_(&site) {}

  // To be filled in before the first block, but for its elements.
  Signature& signature() { return signature_; }

  // Widens the signature to take such elements.
  void admit(Sighting sighting);

  // Once a block has run. `terms` has the output columns of the task that is next in order.
  [[nodiscard]] Signature signature_for_tasks() const;
  Bailout take_in(const Call& task, const PelemayBlock& terms);

  // Fills the block's output columns, kinds included, or adds it to the total.
  Bailout run(PelemayBlock& block, Sighting sighting);

  // The kinds of every result so far.
  [[nodiscard]] KindSet results() const { return results_; }
  [[nodiscard]] const Total& total() const { return total_; }

  [[nodiscard]] bool ran_vectors() const { return ran_vectors_; }

 private:
  Bailout find_kernel();
  Bailout finish(const PelemayBlock& block);

  Site* site_;
  Signature signature_;
  const Kernel* kernel_ = nullptr;
  KindSet results_;
  Total total_;
  bool ran_vectors_ = false;
};

// Each cell of a list may miss the cache, and the words should still be in it for the kernel.
constexpr int64_t kLongestListBlock = 1024;

// The most elements that a block may have if it is to be short next to a scheduler's time slice.
int64_t block_size(const Plan& plan, bool range);

}  // namespace pelemay
