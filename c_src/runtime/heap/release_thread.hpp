// Large blocks of memory are freed on a thread that does nothing else, so that no free waits for a
// compile.
#pragma once

#include "support/work_thread.hpp"

namespace pelemay::runtime {

inline WorkThread& release_thread() {
  static WorkThread& thread = WorkThread::start();
  return thread;
}

// Unmapping many megabytes takes too long for a scheduler, so another thread may call `free_it`.
// Destructors call this, so a failure to allocate or to start the thread must not leave it.
template <typename Free>
void release_memory(size_t bytes, Free&& free_it) noexcept {
  constexpr size_t kLongToFree = size_t{4} << 20;
  if (bytes < kLongToFree) return free_it();
  try {
    release_thread().post(free_it);
  } catch (const std::exception&) {
    free_it();
  }
}

}  // namespace pelemay::runtime
