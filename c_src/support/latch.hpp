// A Latch opens once, and then calls those that wait for it. No thread blocks on it.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace pelemay {

class Latch {
 public:
  [[nodiscard]] bool is_open() const { return open_.load(std::memory_order_acquire); }

  // `when_open` has `wake` called later. If the latch is open already, it returns false instead.
  bool when_open(std::function<void()> wake) {
    const std::lock_guard lock(waiting_);
    if (!is_open()) wakes_.push_back(std::move(wake));
    return !is_open();
  }

  void open() {
    const std::lock_guard lock(waiting_);
    open_.store(true, std::memory_order_release);
    for (const auto& wake : std::exchange(wakes_, {})) wake();
  }

 private:
  std::atomic<bool> open_ = false;
  std::mutex waiting_;
  std::vector<std::function<void()>> wakes_;
};

}  // namespace pelemay
