// A task group is an ordered parallel map: its caller makes tasks one by one, and gets them back in
// the same order once they have ended. The pool's workers take turns at the tasks, but the caller
// never depends on the pool, since it can run any task that no worker is in the middle of.
#pragma once

#include "runtime/parallel/pool/task_queue.hpp"

namespace pelemay::runtime {

// Only the caller may use a task group. Destroying it cancels the tasks, and does not wait for
// them.
class TaskGroup {
 public:
  explicit TaskGroup(int threads) : queue_(std::make_shared<TaskQueue>(threads)) {}
  TaskGroup(TaskGroup&&) = delete;
  ~TaskGroup() { queue_->cancelled = true; }

  // `next_result` returns the oldest task once it has ended. The group owns that task until the
  // next use. The result is null if there are no more tasks, or if `wait` gives up.
  //
  // It first fills the queue with tasks from `make`, until that returns null. It then calls `wait`
  // for as long as the oldest has not ended and `wait` returns true. Nothing is owned on the stack
  // during either call, so they may suspend a fiber that never resumes.
  template <typename Make, typename Wait>
  auto next_result(const Make& make, const Wait& wait) -> decltype(make().get()) {
    while (queue_->size() < TaskQueue::capacity(threads())) {
      std::unique_ptr<Task> task = make();
      if (!task) break;
      add(std::move(task));
    }
    result_.reset();
    while (!queue_->has_result()) {
      if (is_empty() || !wait()) return nullptr;
    }
    take_result();
    return static_cast<decltype(make().get())>(result_.get());
  }

  // `make` may use the previous result again, to spare an allocation. It is null if it has been
  // taken.
  template <typename Kind>
  std::unique_ptr<Kind> recycle() {
    return std::unique_ptr<Kind>(static_cast<Kind*>(result_.release()));
  }

  // `help` takes a turn at a task, or else waits a moment for the oldest. If it returns false, the
  // caller should sleep until `TaskQueue::when_needed` wakes it.
  bool help();

  [[nodiscard]] int threads() const { return queue_->threads; }
  [[nodiscard]] bool is_empty() const { return queue_->size() == 0; }
  // `task_size` is how many elements the next task should have, judged by the time of the last.
  [[nodiscard]] int64_t task_size() const { return task_size_; }
  [[nodiscard]] const std::shared_ptr<TaskQueue>& queue() const { return queue_; }

 private:
  void add(std::unique_ptr<Task> task);
  void take_result();

  std::shared_ptr<TaskQueue> queue_;
  std::unique_ptr<Task> result_;
  std::chrono::nanoseconds worked_{};
  int64_t task_size_ = 1;
};

}  // namespace pelemay::runtime
