// A timeline accounts for the slices of one call and for the suspensions between them, and chooses
// the length of the next slice.
#pragma once

#include "runtime/call/activation.hpp"
#include "support/constants.hpp"
#include "support/permit.hpp"

namespace pelemay::runtime {

class Timeline {
 public:
  // `suspend` returns false if the node has too many suspended calls. Each one holds memory and
  // mappings, and the VM aborts when it finds none for itself.
  [[nodiscard]] bool suspend(Slice& slice, Stop stop) {
    // A longer slice means that the system took the thread away, which is not the call's doing.
    running_ += std::min(slice.measured(), Slice::kLongest);
    suspended_at_ = Slice::Clock::now();
    has_yielded_ = stop != Stop::Upcall;
    return permit_.acquire();
  }

  // A call that gets its scheduler straight back keeps nobody waiting, so its slice can be long.
  Slice resume() {
    constexpr Slice::Duration kStraightBack = std::chrono::microseconds(8);
    const Slice::Clock::time_point now = Slice::Clock::now();
    const Slice::Duration away = now - suspended_at_;
    away_ += away;
    if (has_yielded_) length_ = away < kStraightBack ? Slice::kLong : Slice::kShort;
    return {now, length_};
  }

  // `running` is the total time of the slices that have ended, and `away` that of the suspensions.
  [[nodiscard]] Slice::Duration running() const { return running_; }
  [[nodiscard]] Slice::Duration away() const { return away_; }

 private:
  Permit<Timeline, kMostSuspended> permit_;
  bool has_yielded_ = true;
  Slice::Clock::time_point suspended_at_;
  Slice::Duration length_ = Slice::kShort;
  Slice::Duration running_{};
  Slice::Duration away_{};
};

}  // namespace pelemay::runtime
