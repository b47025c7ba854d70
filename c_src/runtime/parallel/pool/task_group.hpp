// The tasks of one call's work, which the caller adds and takes back in order. The pool's workers
// may take turns at them, but the caller never depends on the pool: it can do any task itself that
// no worker is in the middle of.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>

namespace pelemay {

struct Turn {
  using Clock = std::chrono::steady_clock;

  const std::atomic<bool>& cancelled;
  Clock::time_point end;

  [[nodiscard]] bool is_over() const {
    return cancelled.load(std::memory_order_relaxed) || Clock::now() > end;
  }
};

// It owns all that it uses, since it may outlive its call by a turn.
class Task {
 public:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  // Works until the turn is over, and gives whether it has ended. Any thread may have the next
  // turn.
  virtual bool advance(const Turn& turn) noexcept = 0;

  int64_t elements = 0;
  std::chrono::nanoseconds took{};
};

class TaskQueue;

// For the caller alone. Destroying it cancels the tasks, without waiting for them.
class TaskGroup {
 public:
  explicit TaskGroup(int threads);
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  ~TaskGroup();

  // Enough that a slow task does not stall the others at once, and few enough to bound the memory.
  static size_t most_tasks(int threads) { return std::clamp(4 * threads, 8, 128); }

  [[nodiscard]] int threads() const;
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] bool is_empty() const;
  // How many elements the next task should have, by the time that the last ones took.
  [[nodiscard]] int64_t task_size() const { return task_size_; }
  void add(std::unique_ptr<Task> task);

  // Null until the oldest task has ended.
  [[nodiscard]] Task* ended() const;
  std::unique_ptr<Task> take_ended();

  // Takes a turn at a task, or else waits a moment for the oldest. If it gives false, the caller
  // should sleep until `tasks()` wakes it.
  bool help();
  [[nodiscard]] const std::shared_ptr<TaskQueue>& tasks() const { return tasks_; }

 private:
  std::shared_ptr<TaskQueue> tasks_;
  std::chrono::nanoseconds worked_{};
  int64_t task_size_ = 1;
};

}  // namespace pelemay
