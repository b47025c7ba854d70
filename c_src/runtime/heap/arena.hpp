// An arena is the memory of one execution. Nothing in it moves, and it is freed only from its end.
#pragma once

#include <vector>

#include "runtime/heap/budget.hpp"
#include "runtime/heap/cells.hpp"

namespace pelemay::runtime {

class Arena {
 public:
  Arena(PelemayContext& context, Budget& budget)
      : budget_(budget), top_(context.arena_top), end_(context.arena_end) {
    add_block(0);
  }
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  Cell* allocate(int64_t cells) {
    if (cells > end_ - top_) add_block(cells);
    Cell* const first = top_;
    top_ += cells;
    return first;
  }

  template <typename Thing>
  Thing* allocate_array(size_t count) {
    return reinterpret_cast<Thing*>(
        allocate(static_cast<int64_t>(count * sizeof(Thing) / sizeof(Cell) + 1)));
  }

  // `resize_newest` moves the end of the newest allocation, if `end` is that and the block has
  // space.
  bool resize_newest(const Cell* end, int64_t by) {
    const bool can = end == top_ && by <= end_ - top_;
    if (can) top_ += by;
    return can;
  }

  [[nodiscard]] int64_t cells_in_use() const {
    int64_t cells = top_ - end_;
    for (const Block& block : blocks_) cells += block.size;
    return cells;
  }

  [[nodiscard]] Cell* mark() const { return top_; }
  void release(Cell* mark) {
    if (!blocks_.back().holds(mark)) drop_blocks_after(mark);
    top_ = mark;
  }
  void clear() { release(blocks_.front().first + 1); }

 private:
  struct Block {
    Cell* first;
    int64_t size;
    void* memory;

    // A mark is never at a block's first cell, which could be the end of another.
    [[nodiscard]] bool holds(const Cell* mark) const {
      return first < mark && mark <= first + size;
    }
  };

  void add_block(int64_t cells);
  void drop_blocks_after(const Cell* mark);

  Budget& budget_;
  std::vector<Block> blocks_;
  Cell*& top_;
  Cell*& end_;
};

}  // namespace pelemay::runtime
