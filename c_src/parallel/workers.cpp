#include "parallel/workers.hpp"

#include <system_error>
#include <thread>

#include "parallel/spin.hpp"

namespace pelemay {
namespace {

using namespace std::chrono_literals;
using Clock = Turn::Clock;

// Waking a thread takes about as long as a short piece, so a worker first looks out for more.
constexpr auto kLookout = 100us;
constexpr auto kTurn = 1ms;

}  // namespace

Workers& Workers::instance() {
  static auto* const workers = new Workers;
  return *workers;
}

void Workers::invite(std::shared_ptr<Pieces> pieces) {
  const int most = pieces->threads() - 1;
  {
    const std::lock_guard lock(queue_);
    invitations_.push_back(std::move(pieces));
    if (++waiting_ > idle_ && threads_ < most) {
      try {
        std::thread([this] { work(); }).detach();
        ++threads_;
        ++idle_;
      } catch (const std::system_error&) {
        // The caller then does the pieces itself.
        invitations_.pop_back();
        --waiting_;
      }
    }
  }
  invited_.notify_one();
}

void Workers::work() {
  for (;;) {
    std::shared_ptr<Pieces> pieces = next();
    const bool has_more = serve(*pieces);
    if (!has_more) {
      --pieces->helpers;
      pieces.reset();
    }
    const std::lock_guard lock(queue_);
    ++idle_;
    if (has_more) {
      invitations_.push_back(std::move(pieces));
      ++waiting_;
    }
  }
}

std::shared_ptr<Pieces> Workers::next() {
  // Whoever invites still has the lock, and to wait for that would be to sleep.
  std::unique_lock lock(queue_, std::defer_lock);
  if (!spin_until(kLookout, [&] { return waiting_ > 0 && lock.try_lock(); })) lock.lock();
  invited_.wait(lock, [this] { return !invitations_.empty(); });
  std::shared_ptr<Pieces> pieces = std::move(invitations_.front());
  invitations_.pop_front();
  --waiting_;
  --idle_;
  return pieces;
}

// Gives whether it stopped only to let another team have a turn.
bool Workers::serve(Pieces& pieces) {
  const auto start = Clock::now();
  for (bool worked = true; worked;) {
    worked = false;
    spin_until(kLookout, [&] {
      return pieces.cancelled || (worked = pieces.take_turn(kTurn)) || waiting_ > idle_;
    });
    if (waiting_ > 0 && worked && Clock::now() - start > kTurn) return true;
  }
  return false;
}

}  // namespace pelemay
