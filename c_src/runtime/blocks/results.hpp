// Holds a call's results until the last is known, since a list is built from its end.
#pragma once

#include <span>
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

  // How many results there have been.
  [[nodiscard]] int64_t size() const { return size_; }

  // Points the block's output columns at room for its elements, which then count as results.
  // Chunks after the first are taken from `budget`.
  void reserve(PelemayBlock& block, Budget& budget);

  // The list of the last results, up to a chunk of them. One call makes a list several times
  // faster than a call for each cell, but it takes no tail. `kinds` covers all the results. It
  // takes fewer if there is a slice, and that ends first.
  Term build_tail(ErlNifEnv* env, const Format& format, Slice* slice);

  // Puts the others in front of `list` until the slice is over, and gives whether none is left.
  bool build_rest(Activation& now, const Format& format);

 private:
  struct Chunk;

  std::span<const Term> take_terms(ErlNifEnv* env, const Format& format);
  void fill_last();
  void drop_last();

  Chunk* last_ = nullptr;
  int64_t size_ = 0;
};

}  // namespace pelemay::runtime
