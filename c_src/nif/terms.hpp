// The two ways to read and make the terms of a list. Crossing that boundary costs more than most
// kernels do, so the usual way reads ERTS's tags itself. It never allocates or writes a term.
#pragma once

#include <erl_nif.h>

#include <bit>
#include <cstdint>

namespace pelemay::nif {

using Term = ERL_NIF_TERM;

// Any VM.
struct PortableTerms {
  static bool split(ErlNifEnv* env, Term list, Term& head, Term& tail) {
    return enif_get_list_cell(env, list, &head, &tail) != 0;
  }

  // May decline an integer that is not small.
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

  // The bits that keep `make_small` from taking an integer.
  static uint64_t excess(int64_t) { return 1; }
  static Term make_small(int64_t) { return 0; }
};

// 64-bit OTP 25 to 29, following erl_term.h.
struct InlineTerms {
  static bool split(ErlNifEnv*, Term list, Term& head, Term& tail) {
    if ((list & kPrimaryMask) != kListTag) return false;
    head = words(list)[0];
    tail = words(list)[1];
    return true;
  }

  static bool get_integer(ErlNifEnv*, Term term, int64_t& value) {
    value = static_cast<int64_t>(term) >> kSmallShift;
    return (term & kSmallTag) == kSmallTag;
  }

  static bool get_float_bits(ErlNifEnv*, Term term, int64_t& bits) {
    if ((term & kPrimaryMask) != kBoxedTag || words(term)[0] != kFloatHeader) return false;
    bits = static_cast<int64_t>(words(term)[1]);
    return true;
  }

  static uint64_t excess(int64_t value) {
    constexpr uint64_t kHalf = uint64_t{1} << (63 - kSmallShift);
    return (static_cast<uint64_t>(value) + kHalf) >> (64 - kSmallShift);
  }
  static Term make_small(int64_t value) {
    return static_cast<Term>(value) << kSmallShift | kSmallTag;
  }

 private:
  static constexpr Term kPrimaryMask = 0x3;
  static constexpr Term kListTag = 0x1;
  static constexpr Term kBoxedTag = 0x2;
  // The third bit marks a literal on some platforms.
  static constexpr Term kPointerTags = 0x7;
  static constexpr Term kSmallTag = 0xF;
  static constexpr int kSmallShift = 4;
  static constexpr Term kFloatHeader = 0x58;

  static const Term* words(Term pointer) {
    return std::bit_cast<const Term*>(pointer & ~kPointerTags);
  }
};

// Whether InlineTerms may be used: the release is one that it was written for, and it agrees with
// enif_* on every cell and element of `samples`, a list of lists.
bool inline_terms_work(ErlNifEnv* env, Term samples);

}  // namespace pelemay::nif
