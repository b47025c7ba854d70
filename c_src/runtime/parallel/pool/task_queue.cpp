#include "runtime/parallel/pool/task_queue.hpp"

#include <utility>

namespace pelemay::runtime {

// Workers watch these words, and a full fence would wait for each to come back from their caches.
constexpr auto kWithNoWait = std::memory_order_release;

void TaskQueue::push(std::unique_ptr<Task> task) {
  Slot& slot = at(added_);
  slot.task = std::move(task);
  slot.state.store(State::Waiting, kWithNoWait);
  added_.store(added_ + 1, kWithNoWait);
}

std::unique_ptr<Task> TaskQueue::pop() {
  Slot& slot = at(oldest_);
  slot.state.store(State::Empty, kWithNoWait);
  oldest_.store(oldest_ + 1, kWithNoWait);
  return std::move(slot.task);
}

bool TaskQueue::take_turn(std::chrono::nanoseconds length) {
  for (size_t number = oldest_; number < added_; ++number) {
    Slot& slot = at(number);
    State state = slot.state;
    if (state != State::Waiting || !slot.state.compare_exchange_strong(state, State::Claimed))
      continue;
    const auto start = Turn::Clock::now();
    const bool ended = slot.task->advance({cancelled, start + length});
    slot.task->took += Turn::Clock::now() - start;
    slot.state = ended ? State::Ended : State::Waiting;
    if (caller_sleeps_ && needs_caller()) {
      const std::lock_guard lock(waking_);
      if (caller_sleeps_.exchange(false)) std::exchange(wake_, {})();
    }
    return true;
  }
  return false;
}

bool TaskQueue::when_needed(std::function<void()> wake) {
  const std::lock_guard lock(waking_);
  wake_ = std::move(wake);
  caller_sleeps_ = true;
  if (needs_caller()) caller_sleeps_ = false;
  return caller_sleeps_;
}

}  // namespace pelemay::runtime
