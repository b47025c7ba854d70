// A Backoff stops a site that keeps bailing out from trying native code on every call. Callers race
// on its counts, and a lost update only moves the next try.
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
  // During a rest, `Pelemay.Jit.Registry` closes the site's gate, so calls do not enter the NIF.
  static constexpr std::chrono::milliseconds kRest{kRestMilliseconds};

  // `skips` returns whether this call should go straight to the BEAM.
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

  // `failed` records a bailout, which counts as three if it `was_costly`. It returns whether the
  // site should rest, because its calls are so short that even being turned away by the NIF slows
  // them.
  bool failed(Clock::time_point now, bool was_costly = false) {
    constexpr int kLongestStreak = kPatience + 6;
    const int streak = std::min(streak_.load(kRelaxed) + (was_costly ? 3 : 1), kLongestStreak);
    streak_.store(streak, kRelaxed);
    if (streak >= kPatience) to_skip_.store(kMostSkipped >> (kLongestStreak - streak), kRelaxed);

    return are_short(now, kMostSkipped) && streak == kLongestStreak && starts_rest(now);
  }

  // `wasted` is like `failed`, but stands for up to a hundred short calls that the NIF turned away.
  bool wasted(Clock::time_point now) {
    const int streak = std::min(streak_.load(kRelaxed) + 1, kPatience);
    streak_.store(streak, kRelaxed);
    if (streak == kPatience) to_skip_.store(kMostSkipped, kRelaxed);
    return are_short(now, 16 * kMostSkipped) && streak == kPatience && starts_rest(now);
  }

  [[nodiscard]] bool active() const { return streak_.load(kRelaxed) >= kPatience; }

 private:
  static constexpr int kUntilRested = -1;
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  // `are_short` returns whether so many `calls` since the last failure must each have been short.
  bool are_short(Clock::time_point now, int calls) {
    constexpr std::chrono::microseconds kShortCall{2};
    return now - last_failure_.exchange(now, kRelaxed) < kShortCall * calls;
  }

  bool starts_rest(Clock::time_point now) {
    if (now - last_rest_.load(kRelaxed) <= kRest) return false;
    last_rest_.store(now, kRelaxed);
    to_skip_.store(kUntilRested, kRelaxed);
    return true;
  }

  std::atomic<int> streak_ = 0;
  std::atomic<int> to_skip_ = 0;
  std::atomic<Clock::time_point> last_failure_;
  std::atomic<Clock::time_point> last_rest_;
};

}  // namespace pelemay
