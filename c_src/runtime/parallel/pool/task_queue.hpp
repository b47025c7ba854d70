// A task queue is what a task group shares with the pool: a ring of tasks, which threads claim
// without a lock.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace pelemay::runtime {

// A turn is the time for which one thread works on a task before it looks at the other tasks.
struct Turn {
  using Clock = std::chrono::steady_clock;

  const std::atomic<bool>& cancelled;
  Clock::time_point end;

  [[nodiscard]] bool is_over() const {
    return cancelled.load(std::memory_order_relaxed) || Clock::now() > end;
  }
};

// A task owns all that it uses, since it may outlive its call by a turn.
class Task {
 public:
  virtual ~Task() = default;

  // `advance` works until the turn is over, and returns whether the task has ended. Any thread may
  // have the next turn.
  virtual bool advance(const Turn& turn) noexcept = 0;

  int64_t elements = 0;
  std::chrono::nanoseconds took{};
};

class TaskQueue {
 public:
  explicit TaskQueue(int most_threads) : threads(most_threads), ring_(capacity(most_threads)) {}

  // The ring is large enough that one slow task does not stall the rest, and it bounds the memory.
  static size_t capacity(int threads) { return std::clamp(4 * threads, 8, 128); }

  // Only the task group uses these four. `pop` takes the oldest task, which must have ended.
  [[nodiscard]] size_t size() const { return added_ - oldest_; }
  [[nodiscard]] bool has_result() { return at(oldest_).state == State::Ended; }
  void push(std::unique_ptr<Task> task);
  std::unique_ptr<Task> pop();

  // `take_turn` works on the oldest task that no thread has, and returns whether there was one.
  bool take_turn(std::chrono::nanoseconds length);
  // The caller is needed unless a worker is in the middle of the oldest task.
  [[nodiscard]] bool needs_caller() { return at(oldest_).state != State::Claimed; }
  // `when_needed` has a worker call `wake` once that is so. It returns false if it is so already.
  bool when_needed(std::function<void()> wake);

  const int threads;
  std::atomic<bool> cancelled = false;
  std::atomic<int> helpers = 0;  // the workers that serve this queue, or have been invited to

 private:
  enum class State : uint8_t { Empty, Waiting, Claimed, Ended };
  struct alignas(64) Slot {
    std::atomic<State> state = State::Empty;
    std::unique_ptr<Task> task;
  };

  Slot& at(size_t number) { return ring_[number % ring_.size()]; }

  std::vector<Slot> ring_;
  std::atomic<size_t> oldest_ = 0;
  std::atomic<size_t> added_ = 0;

  std::atomic<bool> caller_sleeps_ = false;
  std::mutex waking_;
  std::function<void()> wake_;
};

}  // namespace pelemay::runtime
