#include "runtime/heap/budget.hpp"

#include <unistd.h>

#include <atomic>
#include <new>
#include <utility>

namespace pelemay::runtime {
namespace {

std::atomic<size_t> used_by_node = 0;

}  // namespace

Budget::Budget(Budget&& other) noexcept
    : limit_(other.limit_),
      bounds_garbage_(other.bounds_garbage_),
      used_(std::exchange(other.used_, 0)),
      largest_object_(other.largest_object_),
      caller_(other.caller_) {}

size_t Budget::node_limit() {
  static const size_t kQuarterOfMemory = sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE);
  return kQuarterOfMemory;
}

void Budget::take(size_t bytes) {
  if (bytes > limit_ || used_ + bytes > limit_) throw std::bad_alloc();
  if (used_by_node.fetch_add(bytes) + bytes > std::max(limit_, node_limit())) {
    used_by_node -= bytes;
    throw std::bad_alloc();
  }
  used_ += bytes;
  note_object(bytes);
}

void Budget::give_back(size_t bytes) {
  if (bytes == 0) return;
  used_ -= bytes;
  used_by_node -= bytes;
}

// Nothing collects a call's garbage. Plain Elixir is sure to hold only the caller's heap and the
// largest object with its elements, so whatever is far past those is taken for garbage.
BailoutReason Budget::excess() const {
  constexpr size_t kSpare = size_t{32} << 20;
  constexpr size_t kBusyNode = size_t{256} << 20;
  constexpr size_t kWithElements = 12;
  if (!caller_) return BailoutReason::None;
  if (caller_->limit != 0 && used_ > caller_->limit) return BailoutReason::HeapLimit;
  const size_t spare = used_by_node - used_ < kBusyNode ? kSpare : kLittle;
  const size_t allowed = spare + 3 * caller_->size + kWithElements * largest_object_;
  return bounds_garbage_ && used_ > allowed ? BailoutReason::Garbage : BailoutReason::None;
}

}  // namespace pelemay::runtime
