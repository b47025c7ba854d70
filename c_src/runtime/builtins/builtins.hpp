// The builtins are the functions behind the runtime calls of program_abi.h. This header declares
// them and what they share.
//
// A kept cell is one that memory may hold, with a handle for any term that can move. A loose cell
// holds the term itself. Operands and results are loose, unless a comment says otherwise.
#pragma once

#include <optional>

#include "runtime/fiber/execution.hpp"
#include "support/constants.hpp"

namespace pelemay::runtime {

void* const* runtime_call_table();

// program_abi.h says what each builtin takes and returns.
namespace builtins {

using Takes0 = Cell(Execution&);
using Takes1 = Cell(Execution&, Cell);
using Takes2 = Cell(Execution&, Cell, Cell);
using Takes3 = Cell(Execution&, Cell, Cell, Cell);
using Takes4 = Cell(Execution&, Cell, Cell, Cell, Cell);
#define PELEMAY_BUILTIN(name, operands, suspends, allocates) Takes##operands name;
PELEMAY_RUNTIME_CALLS(PELEMAY_BUILTIN)
#undef PELEMAY_BUILTIN

}  // namespace builtins

// `new_object` returns the first of `count` cells that follow a header.
inline Cell* new_object(Execution& execution, int64_t count) {
  Cell* const header = execution.arena.allocate(count + 1);
  *header = header_cell(count);
  return header + 1;
}

// `uncons`, `is_empty_list` and `unbox` also take kept cells, and `uncons` may return them.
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

Cell unbox_portably(ErlNifEnv* env, Term term);

// `unbox` turns a term into an integer of 64 bits or a float, if it is one.
[[gnu::always_inline]] inline Cell unbox(Execution& execution, Cell value) {
  value = execution.loosen(value);
  if (value.tag != PELEMAY_TERM) return value;
  if (execution.facts.inline_terms) {
    int64_t word = 0;
    if (InlineTerms::get_integer(nullptr, value.word, word)) return integer_cell(word);
    if (InlineTerms::get_float_bits(nullptr, value.word, word))
      return {PELEMAY_FLOAT, static_cast<uint64_t>(word)};
    if (!InlineTerms::is_bignum(value.word)) return value;
  }
  return unbox_portably(execution.env, value.word);
}

// `value` is unboxed, and is no integer of 64 bits and no float.
inline bool is_wide_integer(Execution& execution, Cell value) {
  return is_object(value, PELEMAY_BIG) ||
         (value.tag == PELEMAY_TERM && enif_is_number(execution.env, value.word) != 0);
}

// `size_of_tuple` returns nothing for a value that is no tuple.
std::optional<int64_t> size_of_tuple(Execution& execution, Cell value);

// These comparisons count their time but cannot suspend, and so bail out on a very large value.
bool are_same(Execution& execution, Cell a, Cell b);
// `are_interchangeable` is like `are_same`, but is never true of two different zeros.
bool are_interchangeable(Execution& execution, Cell a, Cell b);
int order_of(Execution& execution, Cell a, Cell b);

// `hash_of` cannot suspend either. Values that are the same have the same hash, in whichever form
// they are.
uint64_t hash_of(Execution& execution, Cell value);

inline uint64_t mix(uint64_t hash, uint64_t word) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  hash = (hash ^ word) * kGoldenRatio;
  return hash ^ hash >> 32;
}

inline uint64_t hash_of_number(Execution& execution, Cell number) {
  // Which of two zeros a map keeps as its key depends on its size.
  const bool is_minus_zero = number.tag == PELEMAY_FLOAT && number.word == uint64_t{1} << 63;
  if (is_minus_zero && !execution.facts.zeros_are_distinct)
    execution.bail_out(BailoutReason::ZeroSign);
  return mix(number.tag, number.word ^ number.word >> 32);
}

// A run is list elements side by side, after a header and before a link. A new one links to [].
std::span<Cell> new_run(Execution& execution, int64_t count);
std::span<Cell> gather(Execution& execution, Cell list);
Cell list_of(std::span<Cell> gathered);

// These two make a term of a loose cell. Only `any_term` may suspend.
Term small_term(Execution& execution, Cell value);
Term any_term(Execution& execution, Cell value);

}  // namespace pelemay::runtime
