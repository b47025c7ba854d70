// A map that a program builds. It is updated in place, and its value carries a version, so that a
// program that looks at an older one is found out and handed back.
#pragma once

#include "nif/programs/services.hpp"

namespace pelemay::nif {

class Table {
 public:
  struct Entry {
    // As memory holds them.
    Cell key;
    Cell value;
    uint64_t hash;
  };

  // `base` is a term that holds the map's other keys, as memory holds it; or has no such tag.
  static Cell create(Machine& machine, Cell base);
  static Table& of(Machine& machine, Cell map);

  [[nodiscard]] std::optional<Cell> base() const;
  [[nodiscard]] std::span<Entry> entries() const { return {entries_, count_}; }

  // `key` is opened. The hash is for `add`.
  struct Place {
    Entry* entry;
    uint64_t hash;
  };
  Place find(Machine& machine, Cell key);
  // Of a key that it lacks. May pause.
  void add(Machine& machine, const Entry& entry, bool is_in_base);
  // Gives the map's value after a change, and retires the one before.
  Cell next_version(Machine& machine);

  [[nodiscard]] size_t keys_beyond_base() const { return beyond_base_; }

 private:
  static constexpr size_t kSearchedInOrder = 4;

  static Table* allocate(Machine& machine, const Table& from);
  [[nodiscard]] Cell value() const;
  Entry* search(Machine& machine, Cell key, uint64_t hash) const;
  void grow(Machine& machine);
  void index(size_t place);

  uint64_t version_ = 0;
  Cell base_{};
  Entry* entries_ = nullptr;
  size_t count_ = 0;
  size_t capacity_ = 0;
  size_t beyond_base_ = 0;
  // Each is 0, or one more than a place among the entries.
  uint32_t* slots_ = nullptr;
  size_t slot_count_ = 0;

  // An update looks its key up, and then puts it. A term's word holds until a pause.
  Cell last_key_ = {PELEMAY_NOT_FOUND, 0};
  uint64_t last_pauses_ = 0;
  Place last_place_{};
};

// In building.cpp: a map from each of the table's keys to its place among the entries. May pause.
Term map_of_places(Machine& machine, const Table& table);

}  // namespace pelemay::nif
