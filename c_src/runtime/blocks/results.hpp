// Results holds the outputs of a block call until the last is known, since a list is built from its
// end.
#pragma once

#include <utility>

#include "compiler/ir/kinds.hpp"
#include "pelemay/kernel_abi.h"
#include "runtime/blocks/atom_table.hpp"
#include "runtime/call/activation.hpp"
#include "runtime/heap/budget.hpp"

namespace pelemay::runtime {

class Results {
 public:
  static constexpr int64_t kChunkSize = int64_t{160} << 10;

  static constexpr size_t kBytesEach = sizeof(uint64_t) + sizeof(uint8_t);

  // A format says how results become terms. `kinds` covers all of them.
  struct Format {
    KindSet kinds;
    const AtomTable& atoms;
    bool inline_terms;
  };

  Results() = default;
  Results(Results&& other) noexcept
      : last_(std::exchange(other.last_, nullptr)), size_(other.size_) {}
  Results& operator=(Results&&) = delete;
  ~Results();

  [[nodiscard]] int64_t size() const { return size_; }

  // `reserve` points the block's output columns at space for its elements, which then count as
  // results. Every chunk after the first is taken from `budget`.
  void reserve(PelemayBlock& block, Budget& budget);

  // `build` puts the results in front of the root, from the last, until the slice is over. It
  // returns whether it has finished.
  bool build(Activation& now, const Format& format);

 private:
  struct Chunk;

  void drop_last();

  Chunk* last_ = nullptr;
  int64_t size_ = 0;
};

}  // namespace pelemay::runtime
