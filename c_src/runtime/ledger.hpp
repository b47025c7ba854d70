#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace pelemay {

// Whether a program's calls pay. Their size cannot be seen beforehand: a search may stop at its
// first element, and a short list may hold long ones. Callers race here, as in Backoff.
class Ledger {
 public:
  // Enters the nanoseconds that a call saved or lost, and gives whether the losses have added up.
  bool overdrawn(int64_t saved, bool has_been = false) {
    constexpr int64_t kMostCredit = 5'000'000;
    constexpr int64_t kMostDebt = 20'000;
    // So that a site that only just loses is found out soon, and sooner the next time.
    if (saved <= 0) saved = std::min<int64_t>(saved, -kMostDebt / (has_been ? 8 : 100));
    const int64_t before = balance_.load(std::memory_order_relaxed);
    const int64_t now = std::min(before + std::min(saved, kMostCredit), kMostCredit);
    const int64_t kept = now < -kMostDebt ? 0 : now;
    if (kept != before) balance_.store(kept, std::memory_order_relaxed);
    return kept != now;
  }

 private:
  std::atomic<int64_t> balance_ = 0;
};

}  // namespace pelemay
