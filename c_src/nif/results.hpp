// Holds a call's results until the last is known, since a list is built from its end.
#pragma once

#include <utility>

#include "ir/kinds.hpp"
#include "nif/atom_table.hpp"
#include "nif/slice.hpp"
#include "pelemay/kernel_abi.h"

namespace pelemay::nif {

class Results {
 public:
  // The most cells that one slice can make at once.
  static constexpr int64_t kChunkSize = int64_t{160} << 10;

  Results() = default;
  Results(Results&& other) noexcept
      : last_(std::exchange(other.last_, nullptr)),
        size_(other.size_),
        has_tail_(other.has_tail_) {}
  Results& operator=(Results&&) = delete;
  ~Results();

  // How many results there have been.
  [[nodiscard]] int64_t size() const { return size_; }

  // Points the block's output columns at room for its elements, which then count as results.
  void make_room(PelemayBlock& block);

  // Builds `list` from its end, and gives whether it is whole. If not, the slice is over, and the
  // next call puts more in front. `kinds` covers all the results.
  template <typename Terms>
  bool build(ErlNifEnv* env, Term& list, KindSet kinds, const AtomTable& atoms, Slice& slice);

 private:
  struct Chunk;

  void fill_last();
  void drop_last();

  Chunk* last_ = nullptr;
  int64_t size_ = 0;
  bool has_tail_ = false;
};

}  // namespace pelemay::nif
