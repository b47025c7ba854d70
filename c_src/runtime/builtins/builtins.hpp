// The runtime calls of program_abi.h, and what they share. Operands and results are loose cells,
// which hold no handles, unless a comment says otherwise.
#pragma once

#include <optional>

#include "runtime/fiber/execution.hpp"
#include "support/constants.hpp"

namespace pelemay::nif {

void* const* runtime_call_table();

namespace builtins {

// runtime calls.cpp
Cell poll(Execution& execution);
Cell keep(Execution& execution, Cell term);
Cell allocate(Execution& execution, Cell count);
Cell mark(Execution& execution);
Cell release(Execution& execution, Cell top, Cell counts);
Cell grow_frames(Execution& execution, Cell top);
Cell spill_terms(Execution& execution);
Cell refill_terms(Execution& execution, Cell count);
Cell big(Execution& execution, Cell high, Cell middle, Cell low);

// reading.cpp
Cell open(Execution& execution, Cell value);
Cell is(Execution& execution, Cell term, Cell what);
Cell head(Execution& execution, Cell term);
Cell tail(Execution& execution, Cell term);
Cell tuple_size(Execution& execution, Cell tuple);
Cell field(Execution& execution, Cell tuple, Cell index);
Cell halves(Execution& execution, Cell integer);
Cell key_place(Execution& execution, Cell term, Cell atom);

// comparing.cpp
Cell same(Execution& execution, Cell a, Cell b);
Cell compare(Execution& execution, Cell a, Cell b);

// lists.cpp
Cell begin_list(Execution& execution);
Cell grow_list(Execution& execution, Cell last);
Cell end_list(Execution& execution, Cell first, Cell free, Cell rest);
Cell take(Execution& execution, Cell list, Cell count);
Cell length(Execution& execution, Cell list);
Cell reverse(Execution& execution, Cell list);
Cell transpose(Execution& execution, Cell lists);
Cell list_to_tuple(Execution& execution, Cell list);
Cell with_field(Execution& execution, Cell tuple, Cell index, Cell value);

// products.cpp
Cell multiply(Execution& execution, Cell first, Cell second, Cell matrices);

// tasks/sharing_iterations.cpp
Cell parallel_for(Execution& execution, Cell address, Cell count);

// sorting.cpp
Cell sort(Execution& execution, Cell list, Cell flags);

// maps.cpp
Cell new_map(Execution& execution);
Cell find(Execution& execution, Cell map, Cell key);
Cell put(Execution& execution, Cell map, Cell key, Cell value);
Cell map_size(Execution& execution, Cell map);
Cell flatten_record(Execution& execution, Cell record);
Cell count_key(Execution& execution, Cell map, Cell key);
Cell add_to_group(Execution& execution, Cell map, Cell key, Cell member);
Cell end_groups(Execution& execution, Cell map);
Cell enumerate(Execution& execution, Cell value, Cell visitor);

// bits.cpp
Cell bit_size(Execution& execution, Cell term);
Cell open_bits(Execution& execution, Cell value);
Cell new_bits(Execution& execution, Cell count);
Cell grow_bits(Execution& execution, Cell store, Cell from, Cell to, Cell more);
Cell copy_bits(Execution& execution, Cell place, Cell from, Cell to);
Cell read_bits(Execution& execution, Cell place, Cell format);
Cell write_bits(Execution& execution, Cell place, Cell format, Cell word);

// arrays.cpp
Cell open_target(Execution& execution, Cell value);
Cell read_element(Execution& execution, Cell place, Cell type);
Cell write_element(Execution& execution, Cell place, Cell type, Cell number);

// tasks/dividing.cpp
Cell partition(Execution& execution, Cell source, Cell captures, Cell number, Cell stride);
Cell await_task(Execution& execution);
Cell take_task(Execution& execution);
Cell end_partition(Execution& execution);
Cell finish_task(Execution& execution, Cell value);

// building.cpp
Cell finish(Execution& execution, Cell value);

}  // namespace builtins

// These three also take a handle, and `uncons` may give them.
struct Uncons {
  bool is_cell;
  Cell first;
  Cell rest;
};

[[gnu::always_inline]] inline Uncons uncons(Execution& execution, Cell list) {
  if (is_object(list, PELEMAY_LIST)) {
    const Cell* const cell = cells_of(list);
    return {true, cell[0],
            is_link(cell[1]) ? target_of(cell[1]) : object_cell(cell + 1, PELEMAY_LIST)};
  }
  list = execution.loosen(list);
  if (list.tag != PELEMAY_TERM) return {};
  if (execution.facts.inline_terms) {
    Term head = 0;
    Term tail = 0;
    const bool is_cell = InlineTerms::uncons(nullptr, list.word, head, tail);
    return {is_cell, term_cell(head), term_cell(tail)};
  }
  Term first = 0;
  Term rest = 0;
  const bool is_cell = PortableTerms::uncons(execution.env, list.word, first, rest);
  return {is_cell, term_cell(first), term_cell(rest)};
}

inline bool is_empty_list(const Execution& execution, Cell value) {
  value = execution.loosen(value);
  return value.tag == PELEMAY_TERM && value.word == execution.facts.empty_list;
}

// As an integer of 64 bits or a float, if it is one.
[[gnu::always_inline]] inline Cell opened(Execution& execution, Cell value) {
  value = execution.loosen(value);
  if (value.tag <= PELEMAY_FLOAT) return value;
  if (value.tag == PELEMAY_TERM && execution.facts.inline_terms) {
    int64_t word = 0;
    if (InlineTerms::get_integer(nullptr, value.word, word)) return integer_cell(word);
    if (InlineTerms::get_float_bits(nullptr, value.word, word))
      return {PELEMAY_FLOAT, static_cast<uint64_t>(word)};
    if (!InlineTerms::is_bignum(value.word)) return value;
  }
  return builtins::open(execution, value);
}

// reading.cpp
std::optional<int64_t> size_of_tuple(Execution& execution, Cell value);

// comparing.cpp. These count their time but cannot pause, and so bail out on a very large value.
bool are_same(Execution& execution, Cell a, Cell b);
// As `are_same`, but never with two different zeros.
bool are_interchangeable(Execution& execution, Cell a, Cell b);
int order_of(Execution& execution, Cell a, Cell b);

// hashing.cpp. Likewise. Values that are the same have the same hash, in whichever form they are.
uint64_t hash_of(Execution& execution, Cell value);

inline uint64_t mix(uint64_t hash, uint64_t word) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  hash = (hash ^ word) * kGoldenRatio;
  return hash ^ hash >> 32;
}

inline uint64_t hash_of_number(Execution& execution, Cell number) {
  // Which of two zeros a map keeps as its key depends on its size.
  const bool is_minus_zero = number.tag == PELEMAY_FLOAT && number.word == uint64_t{1} << 63;
  if (is_minus_zero && !execution.facts.zeros_are_distinct) execution.bail_out();
  return mix(number.tag, number.word ^ number.word >> 32);
}

// lists.cpp. A run is cells side by side, after a header and before a link to [].
std::span<Cell> new_run(Execution& execution, int64_t count);
std::span<Cell> gather(Execution& execution, Cell list);
Cell list_of(std::span<Cell> gathered);

// building.cpp. Neither takes a handle, and the second may pause.
Term small_term(Execution& execution, Cell value);
Term any_term(Execution& execution, Cell value);

}  // namespace pelemay::nif
