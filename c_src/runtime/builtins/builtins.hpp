// The builtins are the functions behind the runtime calls of program_abi.h. This header declares
// them and what they share.
#pragma once

#include <optional>

#include "runtime/fiber/execution.hpp"
#include "runtime/heap/term_array.hpp"
#include "support/constants.hpp"

namespace pelemay::runtime {

void* const* runtime_call_table();

using Word = uint64_t;

// A builtin returns a Pair, whose second word most of them leave out.
struct Pair : PelemayPair {
  Pair(Word one = 0, Word other = 0) : PelemayPair{one, other} {}
};

// program_abi.h says what each builtin takes and returns.
namespace builtins {

using Takes0 = Pair(Execution&);
using Takes1 = Pair(Execution&, Word);
using Takes2 = Pair(Execution&, Word, Word);
using Takes3 = Pair(Execution&, Word, Word, Word);
using Takes4 = Pair(Execution&, Word, Word, Word, Word);
using Takes5 = Pair(Execution&, Word, Word, Word, Word, Word);
#define PELEMAY_BUILTIN(name, operands, suspends, allocates) Takes##operands name;
PELEMAY_RUNTIME_CALLS(PELEMAY_BUILTIN)
#undef PELEMAY_BUILTIN

}  // namespace builtins

// `integer_of` bails out on an integer of more than 127 bits.
Wide integer_of(Execution& execution, Term integer);
// `find_in_map` returns 0 unless `map` is a map that has the key.
Term find_in_map(Execution& execution, Term map, Term key);
Term put_in_map(Execution& execution, Term map, Term key, Term value);

// These comparisons count their time but cannot suspend.
bool are_same(Execution& execution, Term a, Term b);
// `are_interchangeable` is like `are_same`, but is never true of two different zeros.
bool are_interchangeable(Execution& execution, Term a, Term b);
int order_of(Execution& execution, Term a, Term b);

// `hash_of` cannot suspend either, and so bails out on a very large term.
uint64_t hash_of(Execution& execution, Term term);

inline uint64_t mix(uint64_t hash, uint64_t word) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  hash = (hash ^ word) * kGoldenRatio;
  return hash ^ hash >> 32;
}

inline uint64_t hash_of_immediate(Term term) {
  return mix(term >> 32, term >> PELEMAY_SMALL_SHIFT);
}

// `slot_of` is `TermArray::slot` for an array that a builtin holds.
inline Term* slot_of(Execution& execution, Root& array, uint64_t index) {
  Term root = array;
  Term* const slot = TermArray::slot(execution.env, execution.collections, root, index);
  array = root;
  return slot;
}

// `gather` puts a list's elements in a term array, and returns how many. It may suspend.
int64_t gather(Execution& execution, Term list, Root& array);

// `build_list` makes a list of any length from its end, a piece at a time, and may suspend between
// pieces. `piece` puts the elements from `first` on in front of a tail.
template <typename Piece>
Term build_list(Execution& execution, int64_t length, costs::Cost each, const Piece& piece) {
  constexpr int64_t kLongestPiece = 1024;
  Root list(execution, kNil);
  while (length > 0) {
    const int64_t count = std::min(length, kLongestPiece);
    list = piece(length -= count, count, list);
    execution.work(each * count);
  }
  return list;
}

}  // namespace pelemay::runtime
