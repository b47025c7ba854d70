// Permits bound how many of something the whole node holds at once, without blocking.
#pragma once

#include <atomic>
#include <utility>

namespace pelemay {

// A permit is one of at most `kMost` that the whole node has for each `Purpose`.
template <typename Purpose, int kMost>
class Permit {
 public:
  Permit() = default;
  Permit(Permit&& other) noexcept : is_held_(std::exchange(other.is_held_, false)) {}
  ~Permit() {
    if (is_held_) held_.fetch_sub(1, std::memory_order_relaxed);
  }

  // `acquire` returns whether the permit is held now.
  [[nodiscard]] bool acquire() {
    if (is_held_) return true;
    is_held_ = held_.fetch_add(1, std::memory_order_relaxed) < kMost;
    if (!is_held_) held_.fetch_sub(1, std::memory_order_relaxed);
    return is_held_;
  }

  static int held() { return held_.load(std::memory_order_relaxed); }

 private:
  static inline std::atomic<int> held_ = 0;
  bool is_held_ = false;
};

}  // namespace pelemay
