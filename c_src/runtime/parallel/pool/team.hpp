// The pieces of one call's work, which the caller adds and takes back in order. The pool's workers
// may take turns at them, but the caller never depends on the pool: it can do any piece itself that
// no worker is in the middle of.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>

namespace pelemay {

struct Turn {
  using Clock = std::chrono::steady_clock;

  const std::atomic<bool>& cancelled;
  Clock::time_point end;

  [[nodiscard]] bool is_over() const {
    return cancelled.load(std::memory_order_relaxed) || Clock::now() > end;
  }
};

// It owns all that it uses, since it may outlive its call by a turn.
class Piece {
 public:
  Piece() = default;
  Piece(const Piece&) = delete;
  Piece& operator=(const Piece&) = delete;
  virtual ~Piece() = default;

  // Works until the turn is over, and gives whether it has ended. Any thread may have the next
  // turn.
  virtual bool advance(const Turn& turn) noexcept = 0;

  int64_t elements = 0;
  std::chrono::nanoseconds took{};
};

class Pieces;

// For the caller alone. Destroying it cancels the pieces, without waiting for them.
class Team {
 public:
  explicit Team(int threads);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  // Enough that a slow piece does not stall the others at once, and few enough to bound the memory.
  static size_t most_pieces(int threads) { return std::clamp(4 * threads, 8, 128); }

  [[nodiscard]] int threads() const;
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] bool is_empty() const;
  // How many elements the next piece should have, by the time that the last ones took.
  [[nodiscard]] int64_t piece_size() const { return piece_size_; }
  void add(std::unique_ptr<Piece> piece);

  // Null until the oldest piece has ended.
  [[nodiscard]] Piece* ended() const;
  std::unique_ptr<Piece> take_ended();

  // Takes a turn at a piece, or else waits a moment for the oldest. If it gives false, the caller
  // should sleep until `pieces()` wakes it.
  bool help();
  [[nodiscard]] const std::shared_ptr<Pieces>& pieces() const { return pieces_; }

 private:
  std::shared_ptr<Pieces> pieces_;
  std::chrono::nanoseconds worked_{};
  int64_t piece_size_ = 1;
};

}  // namespace pelemay
