#pragma once

#include <algorithm>
#include <chrono>

#include "erts/terms.hpp"

namespace pelemay::nif {

// One stay on a scheduler. A call of one block never reads the clock, which costs as much as a
// short call's work; so the clock starts after the first task of work, which is estimated.
class Slice {
 public:
  using Clock = std::chrono::steady_clock;
  using Duration = std::chrono::nanoseconds;

  // A short slice is about as long as the VM's own turn of 4,000 reductions.
  static constexpr Duration kShort = std::chrono::microseconds(30);
  static constexpr Duration kLong = std::chrono::microseconds(500);
  // Work that cannot stop half way may run on past the slice's end, up to this.
  static constexpr Duration kLongest = std::chrono::milliseconds(1);

  // A call's first slice is short, since the call cannot know yet whether other processes wait.
  Slice() = default;
  Slice(Clock::time_point start, Duration length) : start_(start), length_(length) {}

  void estimate(Duration first_task) {
    if (start_ == Clock::time_point{}) before_start_ = first_task;
  }

  // A result is built in long slices, because the VM may copy its parts at each pause.
  void lengthen() { length_ = kLong; }
  [[nodiscard]] bool is_short() const { return length_ == kShort; }

  Duration measured() {
    const Clock::time_point now = Clock::now();
    if (start_ == Clock::time_point{}) start_ = now;
    return now - start_;
  }
  Duration used() { return before_start_ + measured(); }

  // The estimate is a worst case, so it is too coarse to end a short slice.
  bool is_over() { return (is_short() ? measured() : used()) > length_; }

  // Charges the process reductions for the time, so that many short calls also take turns.
  void charge(ErlNifEnv* env) {
    constexpr Duration kPercent = 2 * kShort / 100;
    // Most work takes a fraction of its estimate.
    const Duration time =
        before_start_ / 4 + (start_ == Clock::time_point{} ? Duration{} : measured());
    enif_consume_timeslice(env, static_cast<int>(std::clamp<int64_t>(time / kPercent, 1, 100)));
  }

 private:
  Clock::time_point start_;
  Duration before_start_{};
  Duration length_ = kShort;
};

}  // namespace pelemay::nif
