// A thread spins briefly before it sleeps, because waking it takes about as long as a short task.
#pragma once

#include <chrono>
#include <thread>

namespace pelemay::runtime {

// `spin_until` returns whether `holds` came true within about `patience`. Yielding the core takes
// as long as handing a task over, so that happens only every few microseconds.
template <typename Test>
bool spin_until(std::chrono::nanoseconds patience, const Test& holds) {
  using Clock = std::chrono::steady_clock;
  constexpr int kTriesAYield = 128;
  for (Clock::time_point start{};; std::this_thread::yield()) {
    for (int tries = 0; tries < kTriesAYield; ++tries) {
      if (holds()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
    const Clock::time_point now = Clock::now();
    if (start == Clock::time_point{}) start = now;
    if (now - start > patience) return false;
  }
}

}  // namespace pelemay::runtime
