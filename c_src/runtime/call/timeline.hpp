#pragma once

#include "runtime/call/activation.hpp"
#include "support/constants.hpp"
#include "support/permit.hpp"

namespace pelemay::nif {

// The slices of one call, and the pauses between them.
class Timeline {
 public:
  enum class Suspension : uint8_t { Yield, Upcall };

  // Gives false if the node has its most paused calls, and then this one must end.
  [[nodiscard]] bool suspend(Slice& slice, Suspension why) {
    // A longer slice means that the system took the thread away, which is not the call's doing.
    running_ += std::min(slice.measured(), Slice::kLongest);
    suspended_at_ = Slice::Clock::now();
    why_ = why;
    return permit_.acquire();
  }

  // A call that gets its scheduler straight back keeps nobody waiting, so its slice can be long.
  Slice resume() {
    constexpr Slice::Duration kStraightBack = std::chrono::microseconds(8);
    const Slice::Clock::time_point now = Slice::Clock::now();
    const Slice::Duration away = now - suspended_at_;
    away_ += away;
    if (why_ == Suspension::Yield) length_ = away < kStraightBack ? Slice::kLong : Slice::kShort;
    return {now, length_};
  }

  // The time in the slices that have ended.
  [[nodiscard]] Slice::Duration running() const { return running_; }
  // The time from each pause to the next slice.
  [[nodiscard]] Slice::Duration away() const { return away_; }

 private:
  Permit<Timeline, kMostSuspended> permit_;
  Suspension why_ = Suspension::Yield;
  Slice::Clock::time_point suspended_at_;
  Slice::Duration length_ = Slice::kShort;
  Slice::Duration running_{};
  Slice::Duration away_{};
};

}  // namespace pelemay::nif
