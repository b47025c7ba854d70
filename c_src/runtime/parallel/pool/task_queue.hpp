// What a task group shares with the pool: a ring of tasks, which threads claim without a lock.
#pragma once

#include <mutex>
#include <vector>

#include "runtime/parallel/pool/task_group.hpp"

namespace pelemay {

class TaskQueue {
 public:
  explicit TaskQueue(int threads);

  // At the oldest task that waits for one. Gives whether there was any.
  bool take_turn(std::chrono::nanoseconds length);
  // Whether the caller has something to do.
  [[nodiscard]] bool needs_caller() const;
  // Has a worker call `wake` once that is so. Gives false instead if it is so already.
  bool wake_caller_by(std::function<void()> wake);

  [[nodiscard]] int threads() const { return threads_; }

  std::atomic<bool> cancelled = false;
  // Workers that are at it, or have been asked.
  std::atomic<int> helpers = 0;

 private:
  friend class TaskGroup;

  enum class State : uint8_t { Empty, Waiting, Claimed, Ended };
  struct alignas(64) Place {
    std::atomic<State> state = State::Empty;
    std::unique_ptr<Task> task;
  };

  Place& at(size_t number) { return ring_[number % ring_.size()]; }
  [[nodiscard]] const Place& at(size_t number) const { return ring_[number % ring_.size()]; }
  void wake_caller_if_needed();

  int threads_;
  std::vector<Place> ring_;
  std::atomic<size_t> oldest_ = 0;
  std::atomic<size_t> added_ = 0;

  std::atomic<bool> caller_sleeps_ = false;
  std::mutex waking_;
  std::function<void()> wake_;
};

}  // namespace pelemay
