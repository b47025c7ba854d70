#include "runtime/parallel/pool/workers.hpp"

#include <system_error>
#include <thread>

#include "runtime/parallel/pool/spin_wait.hpp"

namespace pelemay::runtime {
namespace {

using namespace std::chrono_literals;
using Clock = Turn::Clock;

// An idle worker looks out for more work for this long before it sleeps.
constexpr auto kLookout = 100us;
constexpr auto kTurn = 1ms;

}  // namespace

Workers& Workers::instance() {
  static auto* const workers = new Workers;
  return *workers;
}

void Workers::invite(const std::shared_ptr<TaskQueue>& tasks) {
  Invitations one = {tasks};
  {
    const std::lock_guard lock(queue_);
    if (waiting_ >= idle_ && threads_ < tasks->threads - 1) {
      try {
        std::thread([this] { work(); }).detach();
      } catch (const std::system_error&) {
        return;  // The caller then does the tasks itself.
      }
      ++threads_;
      ++idle_;
    }
    ++tasks->helpers;
    invitations_.splice(invitations_.end(), one);
    ++waiting_;
  }
  invited_.notify_one();
}

void Workers::work() {
  for (;;) {
    Invitations invitation = next();
    if (!serve(*invitation.front())) {
      --invitation.front()->helpers;
      invitation.clear();
    }
    const std::lock_guard lock(queue_);
    ++idle_;
    waiting_ += static_cast<int>(invitation.size());
    invitations_.splice(invitations_.end(), invitation);
  }
}

Workers::Invitations Workers::next() {
  // Whoever invites still has the lock, and to wait for that would be to sleep.
  std::unique_lock lock(queue_, std::defer_lock);
  if (!spin_until(kLookout, [&] { return waiting_ > 0 && lock.try_lock(); })) lock.lock();
  invited_.wait(lock, [this] { return !invitations_.empty(); });
  Invitations first;
  first.splice(first.end(), invitations_, invitations_.begin());
  --waiting_;
  --idle_;
  return first;
}

// `serve` returns whether it stopped only to let another task group have a turn.
bool Workers::serve(TaskQueue& tasks) {
  const auto start = Clock::now();
  for (bool worked = true; worked;) {
    worked = false;
    spin_until(kLookout, [&] {
      return tasks.cancelled || (worked = tasks.take_turn(kTurn)) || waiting_ > idle_;
    });
    if (waiting_ > 0 && worked && Clock::now() - start > kTurn) return true;
  }
  return false;
}

}  // namespace pelemay::runtime
