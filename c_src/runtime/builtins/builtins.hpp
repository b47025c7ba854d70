// The runtime calls of program_abi.h, and what they share. Operands and results are loose cells,
// which hold no handles, unless a comment says otherwise.
#pragma once

#include <optional>

#include "runtime/fiber/machine.hpp"

namespace pelemay::nif {

void* const* runtime_call_table();

// Deeper values are left to the BEAM, whose stack grows.
constexpr int kDeepest = 1000;

namespace builtins {

// runtime calls.cpp
Cell poll(Machine& machine);
Cell keep(Machine& machine, Cell term);
Cell allocate(Machine& machine, Cell count);
Cell mark(Machine& machine);
Cell release(Machine& machine, Cell top, Cell counts);
Cell grow_frames(Machine& machine, Cell top);
Cell spill_terms(Machine& machine);
Cell refill_terms(Machine& machine, Cell count);
Cell big(Machine& machine, Cell high, Cell middle, Cell low);

// reading.cpp
Cell open(Machine& machine, Cell value);
Cell is(Machine& machine, Cell term, Cell what);
Cell head(Machine& machine, Cell term);
Cell tail(Machine& machine, Cell term);
Cell tuple_size(Machine& machine, Cell tuple);
Cell field(Machine& machine, Cell tuple, Cell index);
Cell halves(Machine& machine, Cell integer);
Cell key_place(Machine& machine, Cell term, Cell atom);

// comparing.cpp
Cell same(Machine& machine, Cell a, Cell b);
Cell compare(Machine& machine, Cell a, Cell b);

// lists.cpp
Cell begin_list(Machine& machine);
Cell grow_list(Machine& machine, Cell last);
Cell end_list(Machine& machine, Cell first, Cell free, Cell rest);
Cell take(Machine& machine, Cell list, Cell count);
Cell length(Machine& machine, Cell list);
Cell reverse(Machine& machine, Cell list);
Cell transpose(Machine& machine, Cell lists);
Cell list_to_tuple(Machine& machine, Cell list);
Cell with_field(Machine& machine, Cell tuple, Cell index, Cell value);

// products.cpp
Cell multiply(Machine& machine, Cell first, Cell second, Cell matrices);

// tasks/sharing_iterations.cpp
Cell parallel_for(Machine& machine, Cell address, Cell count);

// sorting.cpp
Cell sort(Machine& machine, Cell list, Cell flags);

// maps.cpp
Cell new_map(Machine& machine);
Cell find(Machine& machine, Cell map, Cell key);
Cell put(Machine& machine, Cell map, Cell key, Cell value);
Cell map_size(Machine& machine, Cell map);
Cell flatten_record(Machine& machine, Cell record);
Cell count_key(Machine& machine, Cell map, Cell key);
Cell add_to_group(Machine& machine, Cell map, Cell key, Cell member);
Cell end_groups(Machine& machine, Cell map);
Cell enumerate(Machine& machine, Cell value, Cell visitor);

// bits.cpp
Cell bit_size(Machine& machine, Cell term);
Cell open_bits(Machine& machine, Cell value);
Cell new_bits(Machine& machine, Cell count);
Cell grow_bits(Machine& machine, Cell store, Cell from, Cell to, Cell more);
Cell copy_bits(Machine& machine, Cell place, Cell from, Cell to);
Cell read_bits(Machine& machine, Cell place, Cell format);
Cell write_bits(Machine& machine, Cell place, Cell format, Cell word);

// arrays.cpp
Cell open_target(Machine& machine, Cell value);
Cell read_element(Machine& machine, Cell place, Cell type);
Cell write_element(Machine& machine, Cell place, Cell type, Cell number);

// tasks/dividing.cpp
Cell partition(Machine& machine, Cell source, Cell captures, Cell number, Cell stride);
Cell await_task(Machine& machine);
Cell take_task(Machine& machine);
Cell end_partition(Machine& machine);
Cell finish_task(Machine& machine, Cell value);

// building.cpp
Cell finish(Machine& machine, Cell value);

}  // namespace builtins

// These three also take a handle, and `uncons` may give them.
struct Uncons {
  bool is_cell;
  Cell first;
  Cell rest;
};

[[gnu::always_inline]] inline Uncons uncons(Machine& machine, Cell list) {
  if (is_object(list, PELEMAY_LIST)) {
    const Cell* const cell = cells_of(list);
    return {true, cell[0],
            is_link(cell[1]) ? target_of(cell[1]) : object_cell(cell + 1, PELEMAY_LIST)};
  }
  list = machine.loosen(list);
  if (list.tag != PELEMAY_TERM) return {};
  if (machine.facts.inline_terms) {
    Term head = 0;
    Term tail = 0;
    const bool is_cell = InlineTerms::uncons(nullptr, list.word, head, tail);
    return {is_cell, term_cell(head), term_cell(tail)};
  }
  Term first = 0;
  Term rest = 0;
  const bool is_cell = PortableTerms::uncons(machine.env, list.word, first, rest);
  return {is_cell, term_cell(first), term_cell(rest)};
}

inline bool is_empty_list(const Machine& machine, Cell value) {
  value = machine.loosen(value);
  return value.tag == PELEMAY_TERM && value.word == machine.facts.empty_list;
}

// As an integer of 64 bits or a float, if it is one.
[[gnu::always_inline]] inline Cell opened(Machine& machine, Cell value) {
  value = machine.loosen(value);
  if (value.tag <= PELEMAY_FLOAT) return value;
  if (value.tag == PELEMAY_TERM && machine.facts.inline_terms) {
    int64_t word = 0;
    if (InlineTerms::get_integer(nullptr, value.word, word)) return integer_cell(word);
    if (InlineTerms::get_float_bits(nullptr, value.word, word))
      return {PELEMAY_FLOAT, static_cast<uint64_t>(word)};
    if (!InlineTerms::is_bignum(value.word)) return value;
  }
  return builtins::open(machine, value);
}

// reading.cpp
std::optional<int64_t> size_of_tuple(Machine& machine, Cell value);

// comparing.cpp. These count their time but cannot pause, and so bail out on a very large value.
bool are_same(Machine& machine, Cell a, Cell b);
// As `are_same`, but never with two different zeros.
bool are_interchangeable(Machine& machine, Cell a, Cell b);
int order_of(Machine& machine, Cell a, Cell b);

// hashing.cpp. Likewise. Values that are the same have the same hash, in whichever form they are.
uint64_t hash_of(Machine& machine, Cell value);

inline uint64_t mix(uint64_t hash, uint64_t word) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  hash = (hash ^ word) * kGoldenRatio;
  return hash ^ hash >> 32;
}

inline uint64_t hash_of_number(Machine& machine, Cell number) {
  // Which of two zeros a map keeps as its key depends on its size.
  const bool is_minus_zero = number.tag == PELEMAY_FLOAT && number.word == uint64_t{1} << 63;
  if (is_minus_zero && !machine.facts.zeros_are_distinct) machine.bail_out();
  return mix(number.tag, number.word ^ number.word >> 32);
}

// lists.cpp. A run is cells side by side, after a header and before a link to [].
std::span<Cell> new_run(Machine& machine, int64_t count);
std::span<Cell> gather(Machine& machine, Cell list);
Cell list_of(std::span<Cell> gathered);

// building.cpp. Neither takes a handle, and the second may pause.
Term small_term(Machine& machine, Cell value);
Term any_term(Machine& machine, Cell value);

}  // namespace pelemay::nif
