// Bitstrings and arrays, as program_abi.h lays them out.
#pragma once

#include "runtime/builtins/builtins.hpp"

namespace pelemay::runtime {

struct Store : PelemayStore {
  // The term whose first bit is at `begin`, as memory holds it, if there is one; and its last
  // place.
  std::optional<Cell> term;
  int64_t end = 0;
  std::optional<size_t> buffer;
  // A buffer may move when it becomes a term, while its parts keep their old places.
  int64_t moved_by = 0;
};

inline const PelemayBits& bits_of(Cell object) {
  return *reinterpret_cast<const PelemayBits*>(cells_of(object));
}

inline int64_t place_of(const void* byte) { return std::bit_cast<int64_t>(byte) * 8; }
inline uint8_t* byte_at(int64_t place) { return std::bit_cast<uint8_t*>(place >> 3); }

// bits.cpp. It writes no byte past the last that it must.
void move_bits(int64_t place, int64_t from, int64_t count);
// As `builtins::open_bits`, but bails out where the VM would append to it much faster.
Cell open_bits_to_append(Execution& execution, Cell value);

// arrays.cpp. Empty for anything but a `Pelemay.Array`, whose data goes through `open`.
std::optional<Cell> open_array(Execution& execution, Cell value, Cell (*open)(Execution&, Cell));

}  // namespace pelemay::runtime
