// This file hashes keys. The VM's own hash is no use for a term with parts: it cannot stop, and it
// visits a shared part once for each path to it.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "runtime/builtins/walk.hpp"

namespace pelemay::runtime {
namespace {

uint64_t hash_within(const Walk& walk, Term term);

// The caller counts the time of the parts that are immediate, many at once.
[[gnu::always_inline]] inline uint64_t with_part(const Walk& walk, uint64_t hash, Term part) {
  return mix(hash + 1, InlineTerms::is_immediate(part) ? part : hash_within(walk.deeper(), part));
}

// The sum does not depend on the order of the entries.
uint64_t hash_of_map(const Walk& walk, Term map) {
  std::vector<Term>& held = walk.execution.held;
  const size_t start = held.size();
  const size_t count = walk.hold_entries(map);
  uint64_t sum = 0;
  for (size_t i = start; i < start + count; i += 2) {
    const uint64_t of_key = with_part(walk, 0, held[i]);
    sum += with_part(walk, of_key, held[i + 1]);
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
  if (InlineTerms::is_bignum(term))
    walk.spend(costs::kHashedDigit * std::ssize(InlineTerms::digits(term)));
  return mix(0, enif_hash(ERL_NIF_INTERNAL_HASH, term, 0));
}

uint64_t hash_of_list(const Walk& walk, Term list) {
  constexpr int64_t kBetweenCounts = 256;
  uint64_t hash = 0;
  while (InlineTerms::is_cell(list)) {
    int64_t count = 0;
    for (Term head = 0; count < kBetweenCounts && InlineTerms::uncons(nullptr, list, head, list);
         ++count)
      hash = with_part(walk, hash, head);
    walk.spend(costs::kHashedPart * count);
  }
  return ~with_part(walk, hash, list);
}

uint64_t hash_afresh(const Walk& walk, Term term) {
  if (InlineTerms::is_cell(term)) return hash_of_list(walk, term);
  if (!InlineTerms::is_tuple(term)) return hash_of_leaf(walk, term);
  const std::span<const Term> fields = InlineTerms::fields(term);
  walk.spend(std::ssize(fields) * costs::kHashedPart);
  uint64_t hash = fields.size();
  for (const Term field : fields) hash = with_part(walk, hash, field);
  return mix(hash, 0);
}

// Which of two zeros a map keeps as its key depends on its size.
uint64_t hash_of_float(Execution& execution, Term real) {
  const uint64_t bits = InlineTerms::words(real)[1];
  if (bits == uint64_t{1} << 63 && !execution.facts.zeros_are_distinct)
    execution.bail_out(BailoutReason::ZeroSign);
  return mix(bits >> 32, bits);
}

// `term` is not immediate. A large term's hash is remembered, since the VM would often have
// recognised that term by its address alone.
uint64_t hash_within(const Walk& walk, Term term) {
  constexpr int64_t kWorthNoting = 200;
  Execution& execution = walk.execution;
  if (InlineTerms::is_float(term)) return hash_of_float(execution, term);
  if (execution.facts.sub_binaries.is_on_heap(term)) return hash_of_leaf(walk, term);
  if (const auto known = execution.lookups.recall(Lookups::kHashes, term)) return *known;
  const int64_t start = execution.builtin_time();
  const uint64_t hash = hash_afresh(walk, term);
  if (execution.builtin_time() - start > kWorthNoting) {
    execution.heap.pin();
    execution.lookups.note(Lookups::kHashes, term, hash);
  }
  return hash;
}

}  // namespace

uint64_t hash_of(Execution& execution, Term term) {
  return InlineTerms::is_immediate(term) ? hash_of_immediate(term)
                                         : hash_within(Walk(execution), term);
}

}  // namespace pelemay::runtime
