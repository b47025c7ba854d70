#include "runtime/heap/arena.hpp"

#include <algorithm>
#include <new>

#include "runtime/heap/release_thread.hpp"
#include "runtime/heap/spares.hpp"

namespace pelemay::runtime {
namespace {

constexpr int64_t kBlockCells = int64_t{16} << 10;

// Faulting a fresh page in costs more than filling it. These spares take 32 MiB at most.
Spares<void, 128> spare_blocks;

}  // namespace

Arena::~Arena() {
  for (const Block& block : blocks_) enif_free(block.memory);
}

void Arena::add_block(int64_t cells) {
  const int64_t size = std::max(cells + 1, kBlockCells);
  const size_t bytes = size * sizeof(Cell);
  if (cells < 0) throw std::bad_alloc();
  blocks_.reserve(std::bit_ceil(blocks_.size() + 1));
  budget_.take(bytes);

  void* memory = size == kBlockCells ? spare_blocks.take() : nullptr;
  if (memory == nullptr) memory = enif_alloc(bytes + sizeof(Cell));
  const auto address = std::bit_cast<uint64_t>(memory);
  if (memory == nullptr || (address + bytes) >> kAddressBits != 0) {
    enif_free(memory);
    budget_.give_back(bytes);
    throw std::bad_alloc();
  }
  auto* first = std::bit_cast<Cell*>((address + PELEMAY_OBJECT_TAG_MASK) &
                                     ~uint64_t{PELEMAY_OBJECT_TAG_MASK});
  blocks_.push_back({first, size, memory});

  top_ = first + 1;
  end_ = first + size;
}

void Arena::drop_blocks_after(const Cell* mark) {
  std::vector<void*> unwanted;
  size_t unwanted_bytes = 0;
  bool has_room = true;
  for (; !blocks_.back().holds(mark); blocks_.pop_back()) {
    const Block& block = blocks_.back();
    budget_.give_back(block.size * sizeof(Cell));
    if (block.size == kBlockCells && has_room) {
      has_room = spare_blocks.keep(block.memory);
      if (has_room) continue;
    }
    unwanted.push_back(block.memory);
    unwanted_bytes += block.size * sizeof(Cell);
  }
  end_ = blocks_.back().first + blocks_.back().size;

  release_memory(unwanted_bytes,
                 [all = std::move(unwanted)] { std::ranges::for_each(all, enif_free); });
}

}  // namespace pelemay::runtime
