// A budget counts the native memory of one call, and of all the node's calls together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "compiler/bailout.hpp"

namespace pelemay::runtime {

// These are the size and the limit of the calling process's heap, in bytes. A limit of 0 is none.
struct CallerHeap {
  size_t size = 0;
  size_t limit = 0;
};

class Budget {
 public:
  Budget() = default;
  Budget(Budget&& other) noexcept;
  Budget& operator=(Budget&&) = delete;
  ~Budget() { give_back(used_); }

  // `start` begins a call. With `bounds_garbage`, its memory must stay in proportion to plain
  // Elixir's.
  void start(size_t limit, bool bounds_garbage = false) {
    limit_ = limit;
    bounds_garbage_ = bounds_garbage;
    largest_object_ = 0;
    caller_.reset();
  }
  [[nodiscard]] size_t limit() const { return limit_; }

  // `take` throws std::bad_alloc past the call's limit, or past the node's.
  void take(size_t bytes);
  void give_back(size_t bytes);
  // An object that grows in many small parts tells its whole size here.
  void note_object(size_t bytes) { largest_object_ = std::max(largest_object_, bytes); }

  // A call asks about its caller's heap only once it holds enough for that to matter.
  [[nodiscard]] bool needs_caller() const { return used_ > kLittle && !caller_; }
  void set_caller(CallerHeap heap) { caller_ = heap; }
  // `excess` returns the reason why the call holds too much for that caller, if it does.
  [[nodiscard]] BailoutReason excess() const;

  // The node's calls may hold this much together, unless one call's own limit is more.
  static size_t node_limit();

 private:
  static constexpr size_t kLittle = size_t{2} << 20;

  size_t limit_ = SIZE_MAX;
  bool bounds_garbage_ = false;
  size_t used_ = 0;
  size_t largest_object_ = 0;
  std::optional<CallerHeap> caller_;
};

}  // namespace pelemay::runtime
