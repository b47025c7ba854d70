#pragma once

#include "support/work_thread.hpp"

namespace pelemay::nif {

// Unmapping many megabytes takes too long for a scheduler, so another thread may call `free_it`.
// Destructors call this, so a failure to allocate must not leave it.
template <typename Free>
void release_memory(size_t bytes, Free&& free_it) noexcept {
  constexpr size_t kLongToFree = size_t{4} << 20;
  if (bytes < kLongToFree) return free_it();
  try {
    compile_thread().post(WorkThread::Urgency::Wanted, free_it);
  } catch (const std::bad_alloc&) {
    free_it();
  }
}

}  // namespace pelemay::nif
