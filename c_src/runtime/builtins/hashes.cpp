// This file hashes keys, which may be numbers, terms, objects or handles. The VM's own hash is no
// use for a term with parts: it cannot stop, and it visits a shared part once for each path to it.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "runtime/builtins/walk.hpp"

namespace pelemay::runtime {
namespace {

uint64_t hash_within(const Walk& walk, Cell value);

// The caller counts the time of the parts that are numbers, many at once.
[[gnu::always_inline]] inline uint64_t with_part(const Walk& walk, uint64_t hash, Cell part) {
  part = unbox(walk.execution, part);
  return mix(hash + 1, is_number(part) ? hash_of_number(walk.execution, part)
                                       : hash_within(walk.deeper(), part));
}

// `add_small_integers` moves a list past some of the small integers at its front, and returns how
// many.
int64_t add_small_integers(Execution& execution, Term& list, uint64_t& hash) {
  constexpr int64_t kMost = 256;
  int64_t count = 0;
  int64_t number = 0;
  for (Term head = 0, tail = 0; count < kMost && InlineTerms::uncons(nullptr, list, head, tail) &&
                                InlineTerms::get_integer(nullptr, head, number);
       list = tail, ++count)
    hash = mix(hash + 1, hash_of_number(execution, integer_cell(number)));
  return count;
}

// The sum does not depend on the order of the entries.
uint64_t hash_of_map(const Walk& walk, Term map) {
  std::vector<Term>& held = walk.execution.held;
  const size_t start = held.size();
  const size_t count = walk.hold_entries(map);
  uint64_t sum = 0;
  for (size_t i = start; i < start + count; i += 2) {
    const uint64_t of_key = with_part(walk, 0, term_cell(held[i]));
    sum += with_part(walk, of_key, term_cell(held[i + 1]));
  }
  held.resize(start);
  return mix(count, sum);
}

uint64_t hash_of_leaf(const Walk& walk, Term term) {
  const Execution& execution = walk.execution;
  const auto extent = execution.facts.sub_binaries.extent_of(term);
  // The VM copies an unaligned binary to show it, and hashes an odd one a few bits at a time.
  if (extent && (!extent->aligned || extent->bits % 8 != 0)) walk.spend(extent->bits / 8);
  if (ErlNifBinary text; enif_inspect_binary(execution.env, term, &text) != 0) {
    walk.spend(static_cast<int64_t>(text.size / 8));
    return XXH3_64bits(text.data, text.size);
  }
  if (enif_is_map(execution.env, term) != 0) return hash_of_map(walk, term);
  if (is_opaque(execution.env, term)) return 0;
  if (execution.facts.inline_terms && InlineTerms::is_bignum(term))
    walk.spend(costs::kHashedDigit * std::ssize(InlineTerms::digits(term)));
  return mix(0, enif_hash(ERL_NIF_INTERNAL_HASH, term, 0));
}

uint64_t hash_afresh(const Walk& walk, Cell value) {
  Execution& execution = walk.execution;
  uint64_t hash = 0;
  if (Uncons cell = uncons(execution, value); cell.is_cell) {
    for (; cell.is_cell; cell = uncons(execution, value)) {
      hash = with_part(walk, hash, cell.first);
      value = cell.rest;
      const bool is_inline = execution.facts.inline_terms && value.tag == PELEMAY_TERM;
      walk.spend(costs::kHashedPart *
                 (1 + (is_inline ? add_small_integers(execution, value.word, hash) : 0)));
    }
    return is_empty_list(execution, value) ? hash : ~with_part(walk, hash, value);
  }
  if (const auto size = size_of_tuple(execution, value)) {
    walk.spend(*size * costs::kHashedPart);
    for (int64_t i = 0; i < *size; ++i)
      hash = with_part(walk, hash, builtins::field(execution, value, integer_cell(i)));
    return mix(hash, *size);
  }
  return hash_of_leaf(walk, small_term(execution, value));
}

// `value` is unboxed, and is no number. A large term's hash is remembered, since the VM would often
// have recognised that term by its address alone.
uint64_t hash_within(const Walk& walk, Cell value) {
  constexpr int64_t kWorthNoting = 200;
  Execution& execution = walk.execution;
  if (value.tag != PELEMAY_TERM) return hash_afresh(walk, value);
  if (execution.is_immediate(value.word)) return mix(0, value.word);
  if (execution.facts.sub_binaries.is_on_heap(value.word)) return hash_of_leaf(walk, value.word);
  if (const auto known = execution.lookups.recall(Lookups::kHashes, value.word)) return *known;
  const int64_t start = execution.builtin_time();
  const uint64_t hash = hash_afresh(walk, value);
  if (execution.builtin_time() - start > kWorthNoting)
    execution.lookups.note(Lookups::kHashes, value.word, hash);
  return hash;
}

}  // namespace

uint64_t hash_of(Execution& execution, Cell value) {
  value = unbox(execution, value);
  return is_number(value) ? hash_of_number(execution, value) : hash_within(Walk(execution), value);
}

}  // namespace pelemay::runtime
