// Stops a site that keeps handing work back from trying on every call. Callers race on these
// counts, and a lost update only moves the next try.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

#include "support/constants.hpp"

namespace pelemay {

class Backoff {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr int kPatience = 4;
  static constexpr int kMostSkipped = 64;
  // How long `Pelemay.Jit.Registry` keeps a resting site's calls away from the NIF.
  static constexpr std::chrono::milliseconds kRest{kRestMilliseconds};

  // Whether this call should go straight to the BEAM.
  template <typename Now = decltype(&Clock::now)>
  bool skips(Now now = Clock::now) {
    const int left = to_skip_.load(kRelaxed);
    if (left == kUntilRested) {
      // The gate takes a moment to close, and short calls keep coming meanwhile.
      if (now() - last_rest_.load(kRelaxed) < kRest) return true;
      to_skip_.store(0, kRelaxed);
      return false;
    }
    if (left > 0) to_skip_.store(left - 1, kRelaxed);
    return left > 0;
  }

  void succeeded() {
    if (streak_.load(kRelaxed) != 0) streak_.store(0, kRelaxed);
  }

  // Gives whether the site should rest: its calls are so short that even being turned away by the
  // NIF slows them down. A failure that `was_costly` counts as three.
  bool failed(Clock::time_point now, bool was_costly = false) {
    constexpr int kLongestStreak = kPatience + 6;
    const int streak = std::min(streak_.load(kRelaxed) + (was_costly ? 3 : 1), kLongestStreak);
    streak_.store(streak, kRelaxed);
    if (streak >= kPatience) to_skip_.store(kMostSkipped >> (kLongestStreak - streak), kRelaxed);

    return is_hurried(now, kMostSkipped) && streak == kLongestStreak && starts_rest(now);
  }

  // As `failed`, after up to a hundred short calls that the NIF turned away.
  bool wasted(Clock::time_point now) {
    const int streak = std::min(streak_.load(kRelaxed) + 1, kPatience);
    streak_.store(streak, kRelaxed);
    if (streak == kPatience) to_skip_.store(kMostSkipped, kRelaxed);
    return is_hurried(now, 16 * kMostSkipped) && streak == kPatience && starts_rest(now);
  }

  [[nodiscard]] bool active() const { return streak_.load(kRelaxed) >= kPatience; }

 private:
  static constexpr int kUntilRested = -1;
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  bool is_hurried(Clock::time_point now, int calls) {
    constexpr std::chrono::microseconds kShortCall{2};
    return now - last_failure_.exchange(now, kRelaxed) < kShortCall * calls;
  }

  bool starts_rest(Clock::time_point now) {
    const bool due = now - last_rest_.load(kRelaxed) > kRest;
    if (due) {
      last_rest_.store(now, kRelaxed);
      to_skip_.store(kUntilRested, kRelaxed);
    }
    return due;
  }

  std::atomic<int> streak_ = 0;
  std::atomic<int> to_skip_ = 0;
  std::atomic<Clock::time_point> last_failure_;
  std::atomic<Clock::time_point> last_rest_;
};

}  // namespace pelemay
