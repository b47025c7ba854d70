#include "erts/heap.hpp"

#include <algorithm>

namespace pelemay::inline erts {
namespace {

// The VM must have put a term just where the area says, and moved the top past it.
bool follows_the_vm(ErlNifEnv* env) {
  const Term tuple = enif_make_tuple1(env, kNil);
  const Area area = area_of(env);
  return boxed_at(area.top - 2) == tuple && area.room() >= 0;
}

bool can_spill(ErlNifEnv* env) {
  const int64_t words = area_of(env).room() + 2;
  spill(env, words);
  const Area area = area_of(env);
  return area.room() >= words && enif_make_tuple1(env, kNil) == boxed_at(area.top);
}

bool writes_numbers(ErlNifEnv* env) {
  const auto agrees = [env](Wide value) {
    const Wide size = magnitude(value);
    const Term made =
        make_big_integer(env, value < 0, {reinterpret_cast<const uint8_t*>(&size), 16});
    return enif_is_identical(new_integer(env, value), made) != 0;
  };
  const auto both_signs = [&](int bits) {
    const Wide edge = power_of_two(bits);
    return std::ranges::all_of(std::array{edge - 1, edge, -edge, -edge - 1}, agrees);
  };
  return std::ranges::all_of(std::array{8, 59, 63, 64, 126}, both_signs) &&
         enif_is_identical(new_float(env, std::bit_cast<uint64_t>(-1.5)),
                           enif_make_double(env, -1.5)) != 0;
}

bool writes_containers(ErlNifEnv* env) {
  const std::array keys = {enif_make_atom(env, "a"), enif_make_atom(env, "b")};
  const auto key = [&](int64_t index) { return keys[index]; };
  Term map = enif_make_new_map(env);
  for (const Term each : keys) enif_make_map_put(env, map, each, kNil, &map);
  Term updated = 0;
  enif_make_map_update(env, map,
                       InlineTerms::keys_of_small_map(map, InlineTerms::header_of(map))[1], keys[0],
                       &updated);
  Term* const copy = new_copy(env, map, PELEMAY_SMALL_MAP_VALUES + 2);
  copy[PELEMAY_SMALL_MAP_VALUES + 1] = keys[0];

  const auto one = [](int64_t) { return std::bit_cast<uint64_t>(1.0); };
  const std::array written = {new_list(env, 2, kNil, key), new_tuple(env, 2, key), boxed_at(copy),
                              new_floats(env, 1, kNil, one)};
  const std::array made = {enif_make_list2(env, keys[0], keys[1]),
                           enif_make_tuple2(env, keys[0], keys[1]), updated,
                           enif_make_list1(env, enif_make_double(env, 1.0))};
  return std::ranges::equal(written, made, enif_is_identical);
}

}  // namespace

// The VM has no function that only allocates, so a tuple is made and then taken back.
void spill(ErlNifEnv* env, int64_t words) {
  static std::array<Term, kLargestAllocation> zeros;
  if (words > kLargestAllocation) throw std::bad_alloc();
  words = std::max<int64_t>(words, 2);
  enif_make_tuple_from_array(env, zeros.data(), words - 1);
  area_of(env).top -= words;
}

Term new_integer(ErlNifEnv* env, Wide value) {
  const auto word = static_cast<int64_t>(value);
  if (word == value && InlineTerms::is_small(word)) return InlineTerms::small(word);
  // The least Wide cannot be negated, so the size is taken a word at a time.
  const Wide ones = value < 0 ? ~value : value;
  const Term low = static_cast<Term>(ones) + (value < 0 ? 1 : 0);
  const Term high = static_cast<Term>(ones >> 64) + (value < 0 && low == 0 ? 1 : 0);
  const int digits = high != 0 ? 2 : 1;
  Term* const words = allocate(env, digits + 1);
  words[0] = digits << PELEMAY_SIZE_SHIFT | PELEMAY_BIGNUM_SUBTAG |
             (value < 0 ? PELEMAY_BIGNUM_NEGATIVE : 0);
  words[digits] = high;
  words[1] = low;
  return boxed_at(words);
}

Term* new_copy(ErlNifEnv* env, Term boxed, int64_t words) {
  Term* const copy = allocate(env, words);
  std::copy_n(InlineTerms::words(boxed), words, copy);
  return copy;
}

bool is_well_formed(const Term* first, Area area, Term small_map_header) {
  for (const Term* word = first; word < area.top; ++word) {
    const Term subtag = *word & PELEMAY_SUBTAG_MASK;
    if (InlineTerms::is_immediate(*word)) continue;
    if ((*word & PELEMAY_PRIMARY_MASK) == 0) {
      // A map's header has two bits for its form, and then counts the words that are no terms.
      const bool is_map = subtag == (small_map_header & PELEMAY_SUBTAG_MASK);
      const Term size = *word >> PELEMAY_SIZE_SHIFT;
      const Term after = is_map ? size >> 2 & UINT8_MAX : size;
      if (after >= static_cast<Term>(area.top - word)) return false;
      if (subtag != PELEMAY_TUPLE_SUBTAG) word += after;
      continue;
    }
    const Term* const target = InlineTerms::words(*word);
    if (target >= area.top && target < area.end) return false;
    if (((*target & PELEMAY_PRIMARY_MASK) == 0) == InlineTerms::is_cell(*word)) return false;
  }
  return true;
}

bool heap_writing_works(ErlNifEnv* env) {
  const OwnedEnv owned = new_env();
  return follows_the_vm(env) && follows_the_vm(owned.get()) && can_spill(owned.get()) &&
         writes_numbers(env) && writes_containers(env);
}

}  // namespace pelemay::inline erts
