// These functions work on bitstrings and arrays, as program_abi.h lays them out.
#pragma once

#include "runtime/builtins/builtins.hpp"

namespace pelemay::runtime {

struct Store : PelemayStore {
  // If the store shows a term, `term` is that term as a kept cell, whose bits are from `begin` to
  // `end`.
  std::optional<Cell> term;
  int64_t end = 0;
  std::optional<size_t> buffer;
  // A buffer may move when it becomes a term, while its parts keep their old addresses.
  int64_t moved_by = 0;
};

inline const PelemayBits& bits_of(Cell object) {
  return *reinterpret_cast<const PelemayBits*>(cells_of(object));
}

inline int64_t bit_address(const void* byte) { return std::bit_cast<int64_t>(byte) * 8; }
inline uint8_t* byte_at(int64_t address) { return std::bit_cast<uint8_t*>(address >> 3); }

// `move_bits` writes no byte past the last one that it must.
void move_bits(int64_t address, int64_t from, int64_t count);
// This is like `builtins::open_bits`, but bails out where the VM would append much faster.
Cell open_bits_to_append(Execution& execution, Cell value);

// `open_array` returns nothing unless the value is a `Pelemay.Array`. It gives the data to `open`.
std::optional<Cell> open_array(Execution& execution, Cell value, Cell (*open)(Execution&, Cell));

}  // namespace pelemay::runtime
