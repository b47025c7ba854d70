// A stopwatch records where a call's time goes. It reads the clock only for the profiler.
#pragma once

#include <array>
#include <atomic>
#include <chrono>

namespace pelemay::runtime {

// This is set while `Pelemay.Tools.Profiler` runs.
inline std::atomic<bool> is_timing = false;

enum class Phase : uint8_t { Reading, Kernel, Building, Ended };

class Stopwatch {
 public:
  void enter(Phase next) {
    if (!runs_) return;
    const Clock::time_point now = Clock::now();
    totals_[static_cast<size_t>(phase_)] += (now - since_).count();
    phase_ = next;
    since_ = now;
  }

  [[nodiscard]] bool runs() const { return runs_; }
  [[nodiscard]] int64_t nanoseconds(Phase phase) const {
    return totals_[static_cast<size_t>(phase)];
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool runs_ = is_timing.load(std::memory_order_relaxed);
  Phase phase_ = Phase::Kernel;
  Clock::time_point since_ = runs_ ? Clock::now() : Clock::time_point{};
  std::array<int64_t, 4> totals_{};
};

}  // namespace pelemay::runtime
