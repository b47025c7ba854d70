// A table is a map that a program builds. It is updated in place, and its value carries a version,
// so a program that uses an older version is caught and bails out.
#pragma once

#include <algorithm>

#include "runtime/builtins/builtins.hpp"

namespace pelemay::runtime {

class Table {
 public:
  struct Entry {
    // The key and the value are kept cells.
    Cell key;
    Cell value;
    uint64_t hash;
  };

  // `base` is a handle to a map that holds the other keys. Any other cell means that there is none.
  static Cell create(Execution& execution, Cell base);
  static Table& of(Execution& execution, Cell map);

  [[nodiscard]] std::optional<Cell> base() const;
  [[nodiscard]] std::span<Entry> entries() const { return {entries_, count_}; }

  // `find` takes an unboxed key. The hash in its result is for `add`.
  struct Found {
    Entry* entry;
    uint64_t hash;
  };
  Found find(Execution& execution, Cell key);
  // `add` takes a key that the table lacks, and may suspend.
  void add(Execution& execution, const Entry& entry, bool is_in_base);
  // `next_version` returns the map's value after a change, and retires the value before.
  Cell next_version(Execution& execution);

  [[nodiscard]] size_t keys_beyond_base() const { return beyond_base_; }

 private:
  static constexpr size_t kSearchedInOrder = 4;

  static Table* allocate(Execution& execution, const Table& from);
  [[nodiscard]] Cell value() const;
  Entry* search(Execution& execution, Cell key, uint64_t hash) const;
  void grow(Execution& execution);
  void index(size_t number);

  uint64_t version_ = 0;
  Cell base_{};
  Entry* entries_ = nullptr;
  size_t count_ = 0;
  size_t capacity_ = 0;
  size_t beyond_base_ = 0;
  // A slot holds 0, or one more than the index of an entry.
  uint32_t* slots_ = nullptr;
  size_t slot_count_ = 0;

  uint64_t name_ = 0;  // for `Lookups`
};

inline Table& Table::of(Execution& execution, Cell map) {
  auto& table = *reinterpret_cast<Table*>(cells_of(map));
  if (map.word >> kAddressBits != table.version_) execution.bail_out(BailoutReason::OldMap);
  return table;
}

inline Cell Table::value() const {
  return {PELEMAY_OBJECT, object_cell(reinterpret_cast<const Cell*>(this), PELEMAY_TABLE).word |
                              version_ << kAddressBits};
}

[[gnu::always_inline]] inline Table::Found Table::find(Execution& execution, Cell key) {
  const bool is_term = key.tag == PELEMAY_TERM;
  if (const auto number = is_term ? execution.lookups.recall(name_, key.word) : std::nullopt)
    return {entries_ + *number, 0};
  const uint64_t hash =
      key.tag == PELEMAY_INTEGER ? hash_of_number(execution, key) : hash_of(execution, key);
  Entry* const entry = search(execution, key, hash);
  if (is_term && entry != nullptr) execution.lookups.note(name_, key.word, entry - entries_);
  return {entry, hash};
}

[[gnu::always_inline]] inline Table::Entry* Table::search(Execution& execution, Cell key,
                                                          uint64_t hash) const {
  size_t collisions = 0;
  const auto matches = [&](const Entry& entry) {
    if (entry.hash != hash) return false;
    if ((entry.key.tag == key.tag && entry.key.word == key.word) ||
        are_same(execution, entry.key, key))
      return true;
    // All functions and native records have one hash, so many of them would take quadratic time.
    if (++collisions > kLargestSmallMap) execution.bail_out(BailoutReason::KeyCollisions);
    return false;
  };
  if (slots_ == nullptr) {
    const auto found = std::ranges::find_if(entries(), matches);
    return found == entries().end() ? nullptr : &*found;
  }
  const size_t mask = slot_count_ - 1;
  for (size_t slot = hash & mask; slots_[slot] != 0; slot = (slot + 1) & mask) {
    if (matches(entries_[slots_[slot] - 1])) return &entries_[slots_[slot] - 1];
  }
  return nullptr;
}

// `map_of_indices` makes a map from each of the table's keys to the index of its entry. It may
// suspend, and is in result_builder.cpp.
Term map_of_indices(Execution& execution, const Table& table);

}  // namespace pelemay::runtime
