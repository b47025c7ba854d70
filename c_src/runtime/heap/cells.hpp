// These functions make and read the cells and objects of program_abi.h.
#pragma once

#include <bit>

#include "erts/terms.hpp"
#include "pelemay/program_abi.h"

namespace pelemay::runtime {

using Cell = PelemayCell;

inline Cell integer_cell(int64_t value) { return {PELEMAY_INTEGER, static_cast<uint64_t>(value)}; }
inline Cell term_cell(Term term) { return {PELEMAY_TERM, term}; }
inline bool is_number(Cell cell) { return cell.tag <= PELEMAY_FLOAT; }
inline int64_t as_integer(Cell cell) { return static_cast<int64_t>(cell.word); }
inline double as_float(Cell cell) { return std::bit_cast<double>(cell.word); }

inline Cell object_cell(const Cell* first, PelemayObjectTag tag) {
  return {PELEMAY_OBJECT, std::bit_cast<uint64_t>(first) + tag};
}

constexpr Cell kEmptyList = {PELEMAY_OBJECT, PELEMAY_EMPTY};

inline bool is_object(Cell cell, PelemayObjectTag tag) {
  return cell.tag == PELEMAY_OBJECT && (cell.word & PELEMAY_OBJECT_TAG_MASK) == tag;
}

// The bits above an address hold the version of a table.
constexpr int kAddressBits = 48;

inline Cell* cells_of(Cell object) {
  constexpr uint64_t kAddress = (uint64_t{1} << kAddressBits) - 1 - PELEMAY_OBJECT_TAG_MASK;
  return std::bit_cast<Cell*>(object.word & kAddress);
}

// A header's word is 0, or tells what the object has become: a term, or a copy.
inline Cell header_cell(int64_t count) {
  return {PELEMAY_HEADER | count << PELEMAY_COUNT_SHIFT, 0};
}
inline int64_t count_of(Cell object) { return cells_of(object)[-1].tag >> PELEMAY_COUNT_SHIFT; }

inline bool is_link(Cell cell) { return (cell.tag & PELEMAY_LINK) != 0; }
inline Cell link_to(Cell tail) { return {tail.tag + PELEMAY_LINK, tail.word}; }
inline Cell target_of(Cell link) { return {link.tag - PELEMAY_LINK, link.word}; }

// A sequel cell comes before a run that only continues a list, and so is never built as a list
// itself.
inline Cell sequel_cell(int64_t count) { return {count << PELEMAY_COUNT_SHIFT, 0}; }

// `skip_run` moves a list object past some cells that are side by side, and returns how many. A
// full run has its link just where the cell before the run says.
inline int64_t skip_run(Cell& list) {
  constexpr int64_t kLongest = 16 << 10;
  const Cell* const first = cells_of(list);
  const int64_t capacity = count_of(list);
  int64_t count =
      !is_link(first[1]) && capacity > 0 && capacity <= kLongest && is_link(first[capacity])
          ? capacity
          : 1;
  while (count < kLongest && !is_link(first[count])) ++count;
  list = is_link(first[count]) ? target_of(first[count]) : object_cell(first + count, PELEMAY_LIST);
  return count;
}

}  // namespace pelemay::runtime
