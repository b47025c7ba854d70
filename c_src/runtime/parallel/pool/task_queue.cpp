#include "runtime/parallel/pool/task_queue.hpp"

#include <algorithm>
#include <utility>

namespace pelemay {

TaskQueue::TaskQueue(int threads) : threads_(threads), ring_(TaskGroup::most_tasks(threads)) {}

bool TaskQueue::take_turn(std::chrono::nanoseconds length) {
  for (size_t number = oldest_; number < added_; ++number) {
    Place& place = at(number);
    State state = place.state;
    if (state != State::Waiting || !place.state.compare_exchange_strong(state, State::Claimed))
      continue;
    const auto start = Turn::Clock::now();
    const bool ended = place.task->advance({cancelled, start + length});
    place.task->took += Turn::Clock::now() - start;
    place.state = ended ? State::Ended : State::Waiting;
    wake_caller_if_needed();
    return true;
  }
  return false;
}

bool TaskQueue::needs_caller() const { return at(oldest_).state != State::Claimed; }

bool TaskQueue::wake_caller_by(std::function<void()> wake) {
  const std::lock_guard lock(waking_);
  wake_ = std::move(wake);
  caller_sleeps_ = true;
  if (needs_caller()) caller_sleeps_ = false;
  return caller_sleeps_;
}

void TaskQueue::wake_caller_if_needed() {
  if (!caller_sleeps_ || !needs_caller()) return;
  const std::lock_guard lock(waking_);
  if (caller_sleeps_.exchange(false)) std::exchange(wake_, {})();
}

}  // namespace pelemay
