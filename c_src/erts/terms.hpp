// There are two ways to read a term: PortableTerms calls enif_*, and InlineTerms reads ERTS's tags
// itself. Reading a list through enif_* costs more than most kernels do, so the second is the usual
// one. heap.hpp writes terms likewise.
//
// The namespace is inline, since every part of the runtime uses `Term`.
#pragma once

#include <erl_nif.h>

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>

#include "erts/term_layout.h"

namespace pelemay::inline erts {

using Term = ERL_NIF_TERM;
static_assert(sizeof(Term) == sizeof(int64_t), "Pelemay needs a 64-bit VM");

constexpr Term kNil = PELEMAY_NIL;

// Past this size the VM keeps a map as a tree, in the order of its keys' hashes.
constexpr size_t kLargestSmallMap = 32;
// The VM keeps a binary of up to so many bytes on the heap, and copies such a part of a larger one.
constexpr int64_t kLargestHeapBinary = 64;

// These two stand in for `enif_term_type`, which aborts the VM on a native record of OTP 29.
bool is_integer(ErlNifEnv* env, Term term);
bool is_bitstring(ErlNifEnv* env, Term term);
// An opaque term may hold others that erl_nif cannot show. It is a function or a native record.
bool is_opaque(ErlNifEnv* env, Term term);

// `magnitude` starts with its lowest byte, and is not 0.
Term make_big_integer(ErlNifEnv* env, bool negative, std::span<const uint8_t> magnitude);

// An environment that belongs to no process has terms that never move, and any thread may read
// them.
using OwnedEnv = std::unique_ptr<ErlNifEnv, void (*)(ErlNifEnv*)>;
inline OwnedEnv new_env() { return {enif_alloc_env(), enif_free_env}; }

// `elements_of` returns an empty span with no address for a term that is no tuple.
inline std::span<const Term> elements_of(ErlNifEnv* env, Term tuple) {
  int size = 0;
  const Term* elements = nullptr;
  enif_get_tuple(env, tuple, &size, &elements);
  return {elements, static_cast<size_t>(size)};
}

// `all_entries` calls `visit` on each key and value for as long as that returns true. `visit` must
// return, and not bail out, because the iterator of a large map owns memory.
template <typename Visit>
bool all_entries(ErlNifEnv* env, Term map, Visit visit) {
  ErlNifMapIterator entries;
  enif_map_iterator_create(env, map, &entries, ERL_NIF_MAP_ITERATOR_FIRST);
  bool all = true;
  for (Term key = 0, value = 0; all && enif_map_iterator_get_pair(env, &entries, &key, &value) != 0;
       enif_map_iterator_next(env, &entries))
    all = visit(key, value);
  enif_map_iterator_destroy(env, &entries);
  return all;
}

// PortableTerms works on any VM.
struct PortableTerms {
  static bool uncons(ErlNifEnv* env, Term list, Term& head, Term& tail) {
    return enif_get_list_cell(env, list, &head, &tail) != 0;
  }

  // Unlike that of InlineTerms, this `get_integer` takes any integer of 64 bits.
  static bool get_integer(ErlNifEnv* env, Term term, int64_t& value) {
    ErlNifSInt64 word = 0;
    const bool found = enif_get_int64(env, term, &word) != 0;
    value = word;
    return found;
  }

  static bool get_float_bits(ErlNifEnv* env, Term term, int64_t& bits) {
    double value = 0;
    const bool found = enif_get_double(env, term, &value) != 0;
    bits = std::bit_cast<int64_t>(value);
    return found;
  }
};

// InlineTerms follows term_layout.h.
struct InlineTerms {
  static bool is_immediate(Term term) {
    return (term & PELEMAY_PRIMARY_MASK) == PELEMAY_IMMEDIATE_TAG;
  }
  static bool is_cell(Term term) { return (term & PELEMAY_PRIMARY_MASK) == PELEMAY_CELL_TAG; }
  static bool is_float(Term term) { return header_of(term) == PELEMAY_FLOAT_HEADER; }
  static bool is_small(int64_t value) {
    return value << PELEMAY_SMALL_SHIFT >> PELEMAY_SMALL_SHIFT == value;
  }

  static constexpr Term small(int64_t value) {
    return value << PELEMAY_SMALL_SHIFT | PELEMAY_SMALL_TAG;
  }
  static bool is_small_integer(Term term) {
    return (term & PELEMAY_SMALL_TAG) == PELEMAY_SMALL_TAG;
  }
  static int64_t value_of(Term small) { return static_cast<int64_t>(small) >> PELEMAY_SMALL_SHIFT; }
  static double real_of(Term real) { return std::bit_cast<double>(words(real)[1]); }

  static const Term* words(Term pointer) {
    return std::bit_cast<const Term*>(pointer & ~Term{PELEMAY_PRIMARY_MASK});
  }
  static Term head(Term cell) { return words(cell)[0]; }
  static Term tail(Term cell) { return words(cell)[1]; }

  static bool uncons(ErlNifEnv*, Term list, Term& head, Term& tail) {
    if (!is_cell(list)) return false;
    head = words(list)[0];
    tail = words(list)[1];
    return true;
  }

  static bool get_integer(ErlNifEnv*, Term term, int64_t& value) {
    value = value_of(term);
    return is_small_integer(term);
  }

  static bool get_float_bits(ErlNifEnv*, Term term, int64_t& bits) {
    if (!is_float(term)) return false;
    bits = static_cast<int64_t>(words(term)[1]);
    return true;
  }

  static Term make_integer(ErlNifEnv* env, int64_t value) {
    return is_small(value) ? small(value) : enif_make_int64(env, value);
  }

  // For a term that is not boxed, `header_of` returns a word that is no header at all.
  static Term header_of(Term term) {
    return (term & PELEMAY_PRIMARY_MASK) == PELEMAY_BOXED_TAG ? words(term)[0] : ~Term{0};
  }
  static bool is_bignum(Term term) {
    return (header_of(term) & PELEMAY_BIGNUM_MASK) == PELEMAY_BIGNUM_SUBTAG;
  }
  // A bignum's digits start with the lowest.
  static std::span<const Term> digits(Term bignum) { return fields(bignum); }
  static bool is_negative(Term bignum) {
    return (header_of(bignum) & PELEMAY_BIGNUM_NEGATIVE) != 0;
  }
  static const Term* after_header(Term boxed) { return words(boxed) + 1; }

  static bool is_tuple(Term term) {
    return (header_of(term) & PELEMAY_SUBTAG_MASK) == PELEMAY_TUPLE_SUBTAG;
  }
  static std::span<const Term> fields(Term tuple) {
    return {words(tuple) + 1, header_of(tuple) >> PELEMAY_SIZE_SHIFT};
  }

  // `keys_of_small_map` returns no keys for any other term.
  static std::span<const Term> keys_of_small_map(Term term, Term header) {
    return header_of(term) == header ? fields(words(term)[PELEMAY_SMALL_MAP_KEYS])
                                     : std::span<const Term>{};
  }
  static std::span<const Term> values_of_small_map(Term map) {
    return {words(map) + PELEMAY_SMALL_MAP_VALUES, words(map)[PELEMAY_SMALL_MAP_SIZE]};
  }

  // These three take up to `most` elements from the front of `list`, move it past them, and return
  // how many. They are several times faster than `uncons`, but may stop at any point.
  static int64_t read_integers(Term& list, int64_t most, int64_t* out, int signed_bits) {
    // An integer in range comes out of this sum with only the `kept` bits set.
    const Term shift = opaque((Term{1} << (signed_bits + PELEMAY_SMALL_SHIFT)) - PELEMAY_SMALL_TAG);
    const Term kept = ((Term{2} << signed_bits) - 1) << PELEMAY_SMALL_SHIFT;
    return read_run(list, most, out, ~kept, [shift](Term head, int64_t& word, Term& flaws) {
      word = static_cast<int64_t>(head) >> PELEMAY_SMALL_SHIFT;
      flaws |= head + shift;
      return true;
    });
  }

  static int64_t skip_cells(Term& list, int64_t most) {
    std::array<int64_t, 1> nowhere{};
    return read_run<false>(list, most, nowhere.data(), 0,
                           [](Term, int64_t&, Term&) { return true; });
  }

  static int64_t read_floats(Term& list, int64_t most, int64_t* out) {
    return read_run(list, most, out, 0, [](Term head, int64_t& word, Term&) {
      return get_float_bits(nullptr, head, word);
    });
  }

 private:
  // `opaque` hides where a value came from, so that the compiler does not swap it for an equal one.
  static Term opaque(Term term) {
    asm("" : "+r"(term));
    return term;
  }

  // The cells of most lists are evenly spaced. Taking each address from the spacing, and only
  // checking it against the tail, lets the processor read ahead instead of waiting for each tail.
  // A tail that passes has the tag of the cell before it, and so is a cell too.
  template <bool kKeeps = true, typename Read>
  static int64_t read_run(Term& list, int64_t most, int64_t* out, Term fatal, const Read& read) {
    constexpr int64_t kGroup = 8;
    constexpr Term kCellsAhead = 64;
    Term cell = list;
    if (!is_cell(cell) || !is_cell(words(cell)[1])) return 0;
    const Term spacing = words(cell)[1] - cell;

    const auto read_group = [&](int64_t* group) {
      Term flaws = 0;
      Term next = cell;
      for (int64_t i = 0; i < kGroup; ++i) {
        const auto* parts = std::bit_cast<const Term*>(next - PELEMAY_CELL_TAG);
        next = opaque(next + spacing);
        if (next != opaque(parts[1]) || !read(parts[0], group[kKeeps ? i : 0], flaws)) [[unlikely]]
          return false;
      }
      if ((flaws & fatal) != 0) [[unlikely]]
        return false;
      cell = next;
      return true;
    };

    int64_t count = 0;
    for (; count + kGroup <= most && read_group(kKeeps ? out + count : out); count += kGroup) {
      for (const Term ahead : {kCellsAhead, kCellsAhead + kGroup / 2}) {
        __builtin_prefetch(std::bit_cast<const void*>(cell + ahead * spacing));
      }
    }
    list = cell;
    return count;
  }
};

inline Term make_integer(ErlNifEnv* env, bool inline_terms, int64_t value) {
  return inline_terms ? InlineTerms::make_integer(env, value) : enif_make_int64(env, value);
}

// InlineTerms may be used if it was written for this release, and agrees with enif_* on every part
// of `samples`.
bool inline_terms_work(ErlNifEnv* env, Term samples);

}  // namespace pelemay::inline erts
