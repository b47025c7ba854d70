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
      used_(std::exchange(other.used_, 0)),
      largest_binary_(std::exchange(other.largest_binary_, 0)),
      heap_limit_(other.heap_limit_) {}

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
}

void Budget::give_back(size_t bytes) {
  if (bytes == 0) return;
  used_ -= bytes;
  used_by_node -= bytes;
}

BailoutReason Budget::excess() const {
  const bool is_over = heap_limit_.value_or(0) != 0 && used_ > heap_limit_;
  return is_over ? BailoutReason::HeapLimit : BailoutReason::None;
}

}  // namespace pelemay::runtime
