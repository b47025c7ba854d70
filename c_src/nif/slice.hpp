#pragma once

#include <algorithm>
#include <chrono>

#include "nif/terms.hpp"

namespace pelemay::nif {

// One stay on a scheduler. A call of one block never reads the clock, which costs as much as a
// short call's work; so the clock starts after the first piece of work, which is estimated.
class Slice {
 public:
  using Duration = std::chrono::nanoseconds;

  // For work that cannot stop half way, and so may run on past the slice's end.
  static constexpr Duration kLongest = std::chrono::milliseconds(1);

  void estimate(Duration first_piece) {
    if (start_ == Clock::time_point{}) before_start_ = first_piece;
  }

  Duration used() {
    const Clock::time_point now = Clock::now();
    if (start_ == Clock::time_point{}) start_ = now;
    return before_start_ + (now - start_);
  }

  bool is_over() { return used() > kLength; }

  // Charges the process reductions for the time, so that many short calls also take turns.
  void charge(ErlNifEnv* env) {
    constexpr Duration kPercent = std::chrono::microseconds(10);
    const Duration time = start_ == Clock::time_point{} ? before_start_ : used();
    enif_consume_timeslice(env, static_cast<int>(std::clamp<int64_t>(time / kPercent, 1, 100)));
  }

 private:
  static constexpr Duration kLength = std::chrono::microseconds(500);

  using Clock = std::chrono::steady_clock;

  Clock::time_point start_;
  Duration before_start_{};
};

}  // namespace pelemay::nif
