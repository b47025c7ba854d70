#include "runtime/builtins/table.hpp"

#include <algorithm>
#include <new>

namespace pelemay::runtime {
namespace {

constexpr size_t kSmall = 1024;
constexpr uint64_t kVersions = uint64_t{1} << (64 - kAddressBits);

}  // namespace

Table* Table::allocate(Execution& execution, const Table& from) {
  Cell* const header = execution.arena.allocate(sizeof(Table) / sizeof(Cell) + 2);
  *header = header_cell(0);
  return new (header + 1) Table(from);
}

Cell Table::create(Execution& execution, Cell base) {
  execution.count(costs::kNewTable);
  Table* const table = allocate(execution, {});
  table->base_ = base;
  table->name_ = execution.lookups.new_name();
  return table->value();
}

std::optional<Cell> Table::base() const {
  return base_.tag == PELEMAY_HANDLE ? std::optional(base_) : std::nullopt;
}

// When the versions run out the table moves, and leaves one that matches no value.
Cell Table::next_version(Execution& execution) {
  if (++version_ < kVersions) return value();
  Table* const moved = allocate(execution, *this);
  moved->version_ = 0;
  return moved->value();
}

void Table::add(Execution& execution, const Entry& entry, bool is_in_base) {
  execution.count(costs::kNewEntry);
  if (count_ == capacity_) grow(execution);
  entries_[count_] = entry;
  index(count_++);
  beyond_base_ += is_in_base ? 0 : 1;
}

void Table::grow(Execution& execution) {
  const std::span<const Entry> old = entries();
  capacity_ = capacity_ == 0 ? kSearchedInOrder : capacity_ * (capacity_ < kSmall ? 4 : 2);
  entries_ = execution.arena.allocate_array<Entry>(capacity_);
  if (capacity_ > kSearchedInOrder) {
    // A collision is a mispredicted branch, which a small table can afford the memory to avoid.
    slot_count_ = capacity_ * (capacity_ <= kSmall ? 16 : 2);
    slots_ = execution.arena.allocate_array<uint32_t>(slot_count_);
    constexpr size_t kBetweenPolls = 4096;
    for (size_t from = 0; from < slot_count_; from += kBetweenPolls) {
      const size_t count = std::min(kBetweenPolls, slot_count_ - from);
      std::fill_n(slots_ + from, count, 0);
      execution.work(costs::kCopiedUnit * static_cast<int64_t>(count));
    }
  }
  for (size_t number = 0; number < old.size(); ++number) {
    entries_[number] = old[number];
    index(number);
    execution.work(costs::kMovedEntry);
  }
}

void Table::index(size_t number) {
  if (slots_ == nullptr) return;
  const size_t mask = slot_count_ - 1;
  size_t slot = entries_[number].hash & mask;
  while (slots_[slot] != 0) slot = (slot + 1) & mask;
  slots_[slot] = static_cast<uint32_t>(number + 1);
}

}  // namespace pelemay::runtime
