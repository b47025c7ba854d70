// These functions work on bitstrings and arrays, as program_abi.h lays them out.
#pragma once

#include "runtime/builtins/builtins.hpp"

namespace pelemay::runtime {

// A View is bits that do not move. They last until a suspension at which no root holds their owner.
struct View {
  Term owner;
  PelemayStore* store;
  int64_t from;
  int64_t to;
  int opened = PELEMAY_BITS;  // a PelemayOpened

  [[nodiscard]] int64_t size() const { return to - from; }
};

inline int64_t bit_address(const void* byte) { return std::bit_cast<int64_t>(byte) * 8; }
inline uint8_t* byte_at(int64_t address) { return std::bit_cast<uint8_t*>(address >> 3); }

View view_of(Execution& execution, Term bitstring);
// This is like `view_of`, but bails out where the VM would append much faster.
View view_to_append(Execution& execution, Term bitstring);
// `opened` hands a view to the program.
Pair opened(Execution& execution, const View& view);
// `term_of` may suspend.
Term term_of(Execution& execution, const View& view);

// `move_bits` writes no byte past the last one that it must.
void move_bits(int64_t address, int64_t from, int64_t count);

// `open_array` returns nothing unless the value is a `Pelemay.Array`. It gives the data to `open`.
std::optional<View> open_array(Execution& execution, Term value, View (*open)(Execution&, Term));

}  // namespace pelemay::runtime
