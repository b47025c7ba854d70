#include "runtime/parallel/pool/task_group.hpp"

#include "runtime/parallel/pool/spin_wait.hpp"
#include "runtime/parallel/pool/workers.hpp"

namespace pelemay::runtime {

using namespace std::chrono_literals;

void TaskGroup::add(std::unique_ptr<Task> task) {
  task->took = {};
  queue_->push(std::move(task));
  if (queue_->helpers < std::min(threads(), static_cast<int>(queue_->size())) - 1)
    Workers::instance().invite(queue_);
}

// Tasks grow with the work so far, so that the last one is short next to the whole.
void TaskGroup::take_result() {
  constexpr int64_t kMostGrowth = 8;
  result_ = queue_->pop();
  const Task& task = *result_;
  worked_ += task.took;
  const auto aim = std::clamp<std::chrono::nanoseconds>(worked_ / (32 * threads()), 15us, 200us);
  const int64_t fitting = task.elements * aim.count() / std::max<int64_t>(task.took.count(), 1);
  task_size_ = std::clamp<int64_t>(fitting, 1, std::max(task_size_, kMostGrowth * task.elements));
}

// The caller's turn is short, since it holds a scheduler and has the workers to feed.
bool TaskGroup::help() {
  constexpr auto kTurn = 200us;
  return spin_until(kTurn, [&] { return queue_->take_turn(kTurn) || queue_->needs_caller(); });
}

}  // namespace pelemay::runtime
