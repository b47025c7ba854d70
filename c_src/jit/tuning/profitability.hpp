// Profitability balances what a site's native calls save against what its shortest calls lose by
// being turned away once they are in the NIF. Callers race on the balance, and a lost update does
// no harm.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace pelemay {

class Profitability {
 public:
  void credit(int64_t nanoseconds) {
    constexpr int64_t kMostCredit = 5'000'000;
    const int64_t before = balance_.load(std::memory_order_relaxed);
    if (nanoseconds > 0 && before < kMostCredit)
      balance_.store(before + std::min(nanoseconds, kMostCredit), std::memory_order_relaxed);
  }

  // `turn_away` records one call that was turned away, and returns whether the losses now outweigh
  // the savings. That takes fewer calls if it `has_happened` before.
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
