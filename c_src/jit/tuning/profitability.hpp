#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace pelemay {

// Weighs what a site's native calls save against what its shortest calls lose, which are turned
// away only once they are in the NIF. Callers race here, as in Backoff.
class Profitability {
 public:
  void credit(int64_t nanoseconds) {
    constexpr int64_t kMostCredit = 5'000'000;
    const int64_t before = balance_.load(std::memory_order_relaxed);
    if (nanoseconds > 0 && before < kMostCredit)
      balance_.store(before + std::min(nanoseconds, kMostCredit), std::memory_order_relaxed);
  }

  // Enters one call that was turned away, and gives whether the losses have added up. That takes
  // fewer calls if it `has_happened` before.
  bool turn_away(bool has_happened) {
    constexpr int64_t kMostDebt = 20'000;
    const int64_t now =
        balance_.load(std::memory_order_relaxed) - kMostDebt / (has_happened ? 8 : 100);
    const bool is_overdrawn = now < -kMostDebt;
    balance_.store(is_overdrawn ? 0 : now, std::memory_order_relaxed);
    return is_overdrawn;
  }

 private:
  std::atomic<int64_t> balance_ = 0;
};

}  // namespace pelemay
