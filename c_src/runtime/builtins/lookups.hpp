// Lookups is a cache of where keys were lately found, by the words of their terms. Hashing or
// comparing a binary or a list takes many times as long, and a program often meets the very same
// term again.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "erts/terms.hpp"

namespace pelemay::runtime {

class Lookups {
 public:
  // This name stands for the map from a large term to its hash.
  static constexpr uint64_t kHashes = 0;

  // `forget` must be called whenever terms may have moved.
  void forget() { ++age_; }
  // A name stands for a map that is no term. No term is a multiple of 4.
  uint64_t new_name() { return ++names_ << 2; }

  [[nodiscard]] std::optional<uint64_t> recall(uint64_t map, Term key) const {
    const Note& note = notes_[slot_of(map, key)];
    const bool holds = note.key == key && note.map == map && note.age == age_;
    return holds ? std::optional(note.answer) : std::nullopt;
  }
  uint64_t note(uint64_t map, Term key, uint64_t answer) {
    notes_[slot_of(map, key)] = {map, key, age_, answer};
    return answer;
  }

 private:
  static constexpr int kSlotBits = 7;

  struct Note {
    uint64_t map;
    Term key;
    uint64_t age;
    uint64_t answer;
  };

  static size_t slot_of(uint64_t map, Term key) {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    return (map + key) * kGoldenRatio >> (64 - kSlotBits);
  }

  std::array<Note, size_t{1} << kSlotBits> notes_{};
  uint64_t age_ = 1;
  uint64_t names_ = 0;
};

}  // namespace pelemay::runtime
