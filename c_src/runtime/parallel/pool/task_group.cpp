#include "runtime/parallel/pool/task_group.hpp"

#include <algorithm>

#include "runtime/parallel/pool/spin_wait.hpp"
#include "runtime/parallel/pool/task_queue.hpp"
#include "runtime/parallel/pool/workers.hpp"

namespace pelemay {

using namespace std::chrono_literals;

// Workers watch these words, and a full fence would wait for each to come back from their caches.
constexpr auto kWithNoWait = std::memory_order_release;

TaskGroup::TaskGroup(int threads) : tasks_(std::make_shared<TaskQueue>(threads)) {}

TaskGroup::~TaskGroup() { tasks_->cancelled = true; }

int TaskGroup::threads() const { return tasks_->threads(); }
bool TaskGroup::has_room() const { return tasks_->added_ - tasks_->oldest_ < tasks_->ring_.size(); }
bool TaskGroup::is_empty() const { return tasks_->added_ == tasks_->oldest_; }

void TaskGroup::add(std::unique_ptr<Task> task) {
  TaskQueue::Place& place = tasks_->at(tasks_->added_);
  place.task = std::move(task);
  place.state.store(TaskQueue::State::Waiting, kWithNoWait);
  tasks_->added_.store(tasks_->added_ + 1, kWithNoWait);
  const auto unfinished = static_cast<int>(tasks_->added_ - tasks_->oldest_);
  if (tasks_->helpers < std::min(tasks_->threads(), unfinished) - 1)
    Workers::instance().invite(tasks_);
}

Task* TaskGroup::ended() const {
  const TaskQueue::Place& place = tasks_->at(tasks_->oldest_);
  return place.state == TaskQueue::State::Ended ? place.task.get() : nullptr;
}

// Tasks grow with the work so far, so that the last one is short next to the whole.
std::unique_ptr<Task> TaskGroup::take_ended() {
  constexpr int64_t kMostGrowth = 8;
  TaskQueue::Place& place = tasks_->at(tasks_->oldest_);
  std::unique_ptr<Task> task = std::move(place.task);
  place.state.store(TaskQueue::State::Empty, kWithNoWait);
  tasks_->oldest_.store(tasks_->oldest_ + 1, kWithNoWait);

  worked_ += task->took;
  const auto aim =
      std::clamp<std::chrono::nanoseconds>(worked_ / (32 * tasks_->threads()), 15us, 200us);
  const int64_t fitting = task->elements * aim.count() / std::max<int64_t>(task->took.count(), 1);
  task_size_ = std::clamp<int64_t>(fitting, 1, std::max(task_size_, kMostGrowth * task->elements));
  return task;
}

// The caller's turn is short, since it holds a scheduler and has the others to feed.
bool TaskGroup::help() {
  constexpr auto kTurn = 200us;
  return spin_until(kTurn, [&] { return tasks_->take_turn(kTurn) || tasks_->needs_caller(); });
}

}  // namespace pelemay
