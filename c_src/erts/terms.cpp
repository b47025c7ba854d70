#include "erts/terms.hpp"

#include <algorithm>
#include <string_view>

namespace pelemay::inline erts {
namespace {

bool is_known_release() {
  ErlNifSysInfo system;
  enif_system_info(&system, sizeof(system));
  const std::string_view release = system.otp_release;
  return release.size() == 2 && release >= "25" && release <= "29";
}

bool agree_on_digits(ErlNifEnv* env, Term bignum) {
  const auto digits = InlineTerms::digits(bignum);
  const std::span bytes(reinterpret_cast<const uint8_t*>(digits.data()), digits.size_bytes());
  return enif_is_identical(make_big_integer(env, InlineTerms::is_negative(bignum), bytes),
                           bignum) != 0;
}

bool agree_on_number(ErlNifEnv* env, Term term) {
  int64_t expected = 0;
  int64_t found = 0;
  const bool big = is_integer(env, term) && !InlineTerms::get_integer(env, term, found);
  const bool atom = (term & PELEMAY_ATOM_MASK) == PELEMAY_ATOM_TAG;
  if (InlineTerms::is_bignum(term) != big || (enif_is_atom(env, term) != 0) != atom) return false;

  if (big && !agree_on_digits(env, term)) return false;

  const bool integer = PortableTerms::get_integer(env, term, expected);
  if (InlineTerms::get_integer(env, term, found) && (!integer || found != expected)) return false;
  if (integer) {
    // Only a small integer is the same word each time that it is made.
    const bool small = enif_make_int64(env, expected) == term;
    return InlineTerms::is_small(expected) == small &&
           (!small || InlineTerms::small(expected) == term);
  }

  const bool real = PortableTerms::get_float_bits(env, term, expected);
  return InlineTerms::get_float_bits(env, term, found) == real && (!real || found == expected);
}

bool agree_on_tuple(ErlNifEnv* env, Term term) {
  if (enif_is_tuple(env, term) == 0) return !InlineTerms::is_tuple(term);
  return InlineTerms::is_tuple(term) &&
         std::ranges::equal(elements_of(env, term), InlineTerms::fields(term));
}

bool agree_on_map(ErlNifEnv* env, Term term) {
  const Term small = InlineTerms::header_of(enif_make_new_map(env));
  const Term header = InlineTerms::header_of(term);
  size_t size = 0;
  const bool is_map = enif_get_map_size(env, term, &size) != 0;
  if (is_map != (((header ^ small) & PELEMAY_SUBTAG_MASK) == 0 && header != ~Term{0})) return false;
  if (!is_map || size > kLargestSmallMap) return header != small;

  if (header != small || InlineTerms::values_of_small_map(term).size() != size) return false;
  const std::span<const Term> keys = InlineTerms::keys_of_small_map(term, small);
  for (size_t i = 0; i < size; ++i) {
    Term value = 0;
    if (keys.size() != size || enif_get_map_value(env, term, keys[i], &value) == 0 ||
        value != InlineTerms::values_of_small_map(term)[i]) {
      return false;
    }
  }
  return true;
}

bool agree(ErlNifEnv* env, Term term) {
  // Some platforms mark a pointer to a literal with one more bit.
  if (!InlineTerms::is_immediate(term) && term % sizeof(Term) > PELEMAY_PRIMARY_MASK) return false;

  Term head = 0;
  Term tail = 0;
  Term inline_head = 0;
  Term inline_tail = 0;
  const bool cell = PortableTerms::uncons(env, term, head, tail);
  if (InlineTerms::uncons(env, term, inline_head, inline_tail) != cell) return false;
  if (!cell)
    return agree_on_number(env, term) && agree_on_tuple(env, term) && agree_on_map(env, term);
  return head == inline_head && tail == inline_tail && agree(env, head) && agree(env, tail);
}

}  // namespace

// erl_nif makes an integer of more than 64 bits only from the external term format.
Term make_big_integer(ErlNifEnv* env, bool negative, std::span<const uint8_t> magnitude) {
  constexpr uint8_t kVersion = 131;
  constexpr uint8_t kSmallBig = 110;
  constexpr size_t kHead = 4;
  while (magnitude.back() == 0) magnitude = magnitude.first(magnitude.size() - 1);
  std::array<uint8_t, kHead + UINT8_MAX> bytes = {
      kVersion, kSmallBig, static_cast<uint8_t>(magnitude.size()), static_cast<uint8_t>(negative)};
  std::ranges::copy(magnitude, bytes.begin() + kHead);
  Term term = 0;
  if (enif_binary_to_term(env, bytes.data(), kHead + magnitude.size(), &term, 0) == 0)
    throw std::bad_alloc();
  return term;
}

bool is_integer(ErlNifEnv* env, Term term) {
  double real = 0;
  return enif_is_number(env, term) != 0 && enif_get_double(env, term, &real) == 0;
}

// erl_nif has no test for an odd length, but only lists and bitstrings come after [] in term order.
bool is_bitstring(ErlNifEnv* env, Term term) {
  return enif_is_binary(env, term) != 0 ||
         (enif_is_list(env, term) == 0 && enif_compare(term, enif_make_list(env, 0)) > 0);
}

// Any type that a later release adds is opaque too.
bool is_opaque(ErlNifEnv* env, Term term) {
  const std::array tests = {enif_is_number, enif_is_atom, enif_is_ref,   enif_is_pid,
                            enif_is_port,   enif_is_list, enif_is_tuple, enif_is_map};
  return std::ranges::none_of(tests, [&](auto* test) { return test(env, term) != 0; }) &&
         !is_bitstring(env, term);
}

bool inline_terms_work(ErlNifEnv* env, Term samples) {
  return is_known_release() && enif_make_list(env, 0) == kNil && agree(env, samples);
}

}  // namespace pelemay::inline erts
