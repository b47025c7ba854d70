#include "parallel/workers.hpp"

#include <system_error>
#include <thread>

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
  for (const auto end = Clock::now() + kLookout; waiting_ == 0 && Clock::now() < end;)
    std::this_thread::yield();
  std::unique_lock lock(queue_);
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
  for (auto last_work = start; !pieces.cancelled;) {
    const bool worked = pieces.take_turn(kTurn);
    const auto now = Clock::now();
    if (worked) last_work = now;
    if (now - last_work > kLookout) return false;
    if (waiting_ > 0 && now - start > kTurn) return true;
    if (!worked) std::this_thread::yield();
  }
  return false;
}

}  // namespace pelemay
