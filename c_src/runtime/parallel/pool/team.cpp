#include "runtime/parallel/pool/team.hpp"

#include <algorithm>

#include "runtime/parallel/pool/pieces.hpp"
#include "runtime/parallel/pool/spin.hpp"
#include "runtime/parallel/pool/workers.hpp"

namespace pelemay {

using namespace std::chrono_literals;

// Workers watch these words, and a full fence would wait for each to come back from their caches.
constexpr auto kWithNoWait = std::memory_order_release;

Team::Team(int threads) : pieces_(std::make_shared<Pieces>(threads)) {}

Team::~Team() { pieces_->cancelled = true; }

int Team::threads() const { return pieces_->threads(); }
bool Team::has_room() const { return pieces_->added_ - pieces_->oldest_ < pieces_->ring_.size(); }
bool Team::is_empty() const { return pieces_->added_ == pieces_->oldest_; }

void Team::add(std::unique_ptr<Piece> piece) {
  Pieces::Place& place = pieces_->at(pieces_->added_);
  place.piece = std::move(piece);
  place.state.store(Pieces::State::Waiting, kWithNoWait);
  pieces_->added_.store(pieces_->added_ + 1, kWithNoWait);
  const auto unfinished = static_cast<int>(pieces_->added_ - pieces_->oldest_);
  if (pieces_->helpers < std::min(pieces_->threads(), unfinished) - 1)
    Workers::instance().invite(pieces_);
}

Piece* Team::ended() const {
  const Pieces::Place& place = pieces_->at(pieces_->oldest_);
  return place.state == Pieces::State::Ended ? place.piece.get() : nullptr;
}

// Pieces grow with the work so far, so that the last one is short next to the whole.
std::unique_ptr<Piece> Team::take_ended() {
  constexpr int64_t kMostGrowth = 8;
  Pieces::Place& place = pieces_->at(pieces_->oldest_);
  std::unique_ptr<Piece> piece = std::move(place.piece);
  place.state.store(Pieces::State::Empty, kWithNoWait);
  pieces_->oldest_.store(pieces_->oldest_ + 1, kWithNoWait);

  worked_ += piece->took;
  const auto aim =
      std::clamp<std::chrono::nanoseconds>(worked_ / (32 * pieces_->threads()), 15us, 200us);
  const int64_t fitting = piece->elements * aim.count() / std::max<int64_t>(piece->took.count(), 1);
  piece_size_ =
      std::clamp<int64_t>(fitting, 1, std::max(piece_size_, kMostGrowth * piece->elements));
  return piece;
}

// The caller's turn is short, since it holds a scheduler and has the others to feed.
bool Team::help() {
  constexpr auto kTurn = 200us;
  return spin_until(kTurn, [&] { return pieces_->take_turn(kTurn) || pieces_->needs_caller(); });
}

}  // namespace pelemay
