#include "parallel/team.hpp"

#include <algorithm>
#include <thread>

#include "parallel/pieces.hpp"
#include "parallel/workers.hpp"

namespace pelemay {

using namespace std::chrono_literals;

Team::Team(int threads) : pieces_(std::make_shared<Pieces>(threads)) {}

Team::~Team() { pieces_->cancelled = true; }

bool Team::has_room() const { return pieces_->added_ - pieces_->oldest_ < pieces_->ring_.size(); }
bool Team::is_empty() const { return pieces_->added_ == pieces_->oldest_; }

void Team::add(std::unique_ptr<Piece> piece) {
  Pieces::Place& place = pieces_->at(pieces_->added_);
  place.piece = std::move(piece);
  place.state = Pieces::State::Waiting;
  const auto unfinished = static_cast<int>(++pieces_->added_ - pieces_->oldest_);
  if (pieces_->helpers < std::min(pieces_->threads(), unfinished) - 1) {
    ++pieces_->helpers;
    Workers::instance().invite(pieces_);
  }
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
  place.state = Pieces::State::Empty;
  ++pieces_->oldest_;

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
  for (const auto end = Turn::Clock::now() + kTurn; Turn::Clock::now() < end;) {
    if (pieces_->take_turn(kTurn) || pieces_->needs_caller()) return true;
    std::this_thread::yield();
  }
  return false;
}

}  // namespace pelemay
