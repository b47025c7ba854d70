// The blocks of a call, on many threads. The caller reads its list ahead of them, and takes their
// results in order.
#pragma once

#include "runtime/blocks/block_piece.hpp"

namespace pelemay::nif {

class BlockTeam {
 public:
  BlockTeam(int threads, BlockPiece::Shared shared)
      : team(threads), shared_(std::make_shared<BlockPiece::Shared>(std::move(shared))) {}

  std::unique_ptr<BlockPiece> blank_piece() {
    if (spares_.empty()) return std::make_unique<BlockPiece>(shared_);
    std::unique_ptr<BlockPiece> piece = std::move(spares_.back());
    spares_.pop_back();
    return piece;
  }

  // It stays as it is until the next `blank_piece`.
  BlockPiece& take_ended() {
    return *spares_.emplace_back(static_cast<BlockPiece*>(team.take_ended().release()));
  }

  // In whole blocks, since only a call's last may be short.
  [[nodiscard]] int64_t piece_size(int64_t most) const {
    const int64_t block = shared_->block_size;
    return std::clamp(team.piece_size() / block * block, block, most);
  }

  Team team;

 private:
  std::shared_ptr<const BlockPiece::Shared> shared_;
  std::vector<std::unique_ptr<BlockPiece>> spares_;
};

}  // namespace pelemay::nif
