// A budget counts the memory that one call has off the heap, and that of all the node's calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "compiler/bailout.hpp"

namespace pelemay::runtime {

class Budget {
 public:
  Budget() = default;
  Budget(Budget&& other) noexcept;
  Budget& operator=(Budget&&) = delete;
  ~Budget() { give_back(used_); }

  void start(size_t limit) {
    limit_ = limit;
    heap_limit_.reset();
  }
  [[nodiscard]] size_t limit() const { return limit_; }

  // `take` throws std::bad_alloc past the call's limit, or past the node's.
  void take(size_t bytes);
  void give_back(size_t bytes);
  // The VM frees a call's binaries, at a time that it does not tell. So only the largest is
  // counted, until `forget_binaries`.
  void note_binary(size_t bytes) {
    if (bytes <= largest_binary_) return;
    take(bytes - largest_binary_);
    largest_binary_ = bytes;
  }
  void forget_binaries() { give_back(std::exchange(largest_binary_, 0)); }

  // A call asks for its caller's `:max_heap_size` only once it holds enough for that to matter.
  [[nodiscard]] bool needs_heap_limit() const { return used_ > kLittle && !heap_limit_; }
  void set_heap_limit(size_t bytes) { heap_limit_ = bytes; }
  // `excess` returns the reason why the call holds too much for that caller, if it does.
  [[nodiscard]] BailoutReason excess() const;

  // The node's calls may hold this much together, unless one call's own limit is more.
  static size_t node_limit();

 private:
  static constexpr size_t kLittle = size_t{2} << 20;

  size_t limit_ = SIZE_MAX;
  size_t used_ = 0;
  size_t largest_binary_ = 0;
  std::optional<size_t> heap_limit_;  // 0 is none
};

}  // namespace pelemay::runtime
