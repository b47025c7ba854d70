#pragma once

#include <array>
#include <atomic>
#include <chrono>

namespace pelemay::nif {

// Set while `Pelemay.Tools.Profiler` runs.
inline std::atomic<bool> is_timing = false;

// Where a call's time goes. It looks at the clock only for the profiler.
class Stopwatch {
 public:
  enum class Phase : uint8_t { Reading, Kernel, Building, Ended };

  void start() {
    runs_ = is_timing.load(std::memory_order_relaxed);
    if (!runs_) return;
    totals_ = {};
    phase_ = Phase::Kernel;
    since_ = Clock::now();
  }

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

  bool runs_ = false;
  Phase phase_ = Phase::Kernel;
  Clock::time_point since_;
  std::array<int64_t, 4> totals_{};
};

}  // namespace pelemay::nif
