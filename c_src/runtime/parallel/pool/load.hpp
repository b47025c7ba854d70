#pragma once

#include <algorithm>
#include <atomic>
#include <utility>

namespace pelemay {

// A long call's claim on a core. Where such calls fill the cores, splitting them only adds work.
class Load {
 public:
  Load() = default;
  Load(Load&& other) noexcept : counted_(std::exchange(other.counted_, false)) {}
  Load& operator=(Load&&) = delete;
  ~Load() {
    if (counted_) calls_.fetch_sub(1, std::memory_order_relaxed);
  }

  // Counts this call, and gives how many of `wanted` threads the others leave to it.
  int claim(int wanted, int cores) {
    if (!std::exchange(counted_, true)) calls_.fetch_add(1, std::memory_order_relaxed);
    const int others = calls_.load(std::memory_order_relaxed) - 1;
    return others == 0 ? wanted : std::clamp(cores - others, 1, wanted);
  }

 private:
  static inline std::atomic<int> calls_ = 0;
  bool counted_ = false;
};

}  // namespace pelemay
