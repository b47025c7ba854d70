// These functions write terms on the heap of an environment, in ERTS's own layout. They may be used
// only once `heap_writing_works` has held.
//
// Each word that is allocated must be filled before the VM next runs. A pointer may be written only
// into a term that is newer than the latest garbage collection, since the VM's collector assumes
// that no older term points to a newer one.
#pragma once

#include "erts/terms.hpp"
#include "support/wide.hpp"

namespace pelemay::inline erts {

constexpr int64_t kWordsOfACell = 2;
constexpr int64_t kWordsOfAFloat = 2;
// No more than this may be allocated at once.
constexpr int64_t kLargestAllocation = int64_t{1} << 20;

// An area is free words: those of the process's heap, or those of a fragment once that is full.
struct Area {
  Term* top;
  Term* end;

  [[nodiscard]] int64_t room() const { return end - top; }
};

// An environment starts with its module, its process and its area. No function of the VM shows the
// area: `process_info` counts a process's own heap as full.
inline Area& area_of(ErlNifEnv* env) {
  return *reinterpret_cast<Area*>(reinterpret_cast<void**>(env) + 2);
}

// `spill` moves on to a fragment with room for `words`, which the area must lack.
void spill(ErlNifEnv* env, int64_t words);

inline Term* allocate(ErlNifEnv* env, int64_t words) {
  Area& area = area_of(env);
  if (area.room() < words) [[unlikely]]
    spill(env, words);
  area.top += words;
  return area.top - words;
}

inline Term list_at(const Term* cell) { return std::bit_cast<Term>(cell) + PELEMAY_CELL_TAG; }
inline Term boxed_at(const Term* header) { return std::bit_cast<Term>(header) + PELEMAY_BOXED_TAG; }
constexpr Term tuple_header(size_t size) { return size << PELEMAY_SIZE_SHIFT; }

inline Term write_float(Term* words, uint64_t bits) {
  words[0] = PELEMAY_FLOAT_HEADER;
  words[1] = bits;
  return boxed_at(words);
}
inline Term new_float(ErlNifEnv* env, uint64_t bits) {
  return write_float(allocate(env, kWordsOfAFloat), bits);
}

Term new_integer(ErlNifEnv* env, Wide value);

// `new_list` puts `count` cells in front of `tail`. `head_at` is called with each index in turn.
template <typename Head>
Term new_list(ErlNifEnv* env, int64_t count, Term tail, Head head_at) {
  if (count == 0) return tail;
  Term* const first = allocate(env, count * kWordsOfACell);
  Term* cell = first;
  for (int64_t i = 0; i < count; ++i, cell += kWordsOfACell) {
    cell[0] = head_at(i);
    cell[1] = list_at(cell + kWordsOfACell);
  }
  cell[-1] = tail;
  return list_at(first);
}

inline Term new_cell(ErlNifEnv* env, Term head, Term tail) {
  return new_list(env, 1, tail, [head](int64_t) { return head; });
}

// `new_floats` is `new_list` for the bits of floats, each of which it puts beside its cell.
template <typename Bits>
Term new_floats(ErlNifEnv* env, int64_t count, Term tail, Bits bits_at) {
  constexpr int64_t kEach = kWordsOfACell + kWordsOfAFloat;
  if (count == 0) return tail;
  Term* const first = allocate(env, count * kEach);
  Term* cell = first;
  for (int64_t i = 0; i < count; ++i, cell += kEach) {
    cell[0] = write_float(cell + kWordsOfACell, bits_at(i));
    cell[1] = list_at(cell + kEach);
  }
  cell[1 - kEach] = tail;
  return list_at(first);
}

// `new_tuple` calls `field_at` with each index in turn. The VM has just one empty tuple.
template <typename Field>
Term new_tuple(ErlNifEnv* env, int64_t size, Field field_at) {
  if (size == 0) return enif_make_tuple(env, 0);
  Term* const words = allocate(env, size + 1);
  words[0] = tuple_header(size);
  for (int64_t i = 0; i < size; ++i) words[i + 1] = field_at(i);
  return boxed_at(words);
}

// A Box is the extent of a tuple, a small map or a number, whose words from `first_term` on are
// terms. For any other boxed term it has no words, and only the VM can copy it.
struct Box {
  int64_t words = 0;
  int64_t first_term = 0;
};

inline Box box_of(Term boxed, Term small_map_header) {
  const Term* const words = InlineTerms::words(boxed);
  const auto size = static_cast<int64_t>(words[0] >> PELEMAY_SIZE_SHIFT);
  if (InlineTerms::is_tuple(boxed)) return {size == 0 ? 0 : 1 + size, 1};
  if (InlineTerms::is_float(boxed) || InlineTerms::is_bignum(boxed)) return {1 + size, 1 + size};
  if (words[0] != small_map_header) return {};
  return {PELEMAY_SMALL_MAP_VALUES + static_cast<int64_t>(words[PELEMAY_SMALL_MAP_SIZE]),
          PELEMAY_SMALL_MAP_KEYS};
}

// `new_copy` copies the words of a Box, but not the terms in them.
Term* new_copy(ErlNifEnv* env, Term boxed, int64_t words);

// `is_well_formed` checks every word from `first` to the area's top, and every pointer among them.
bool is_well_formed(const Term* first, Area area, Term small_map_header);

// This self-test writes each layout, and has enif_* compare it with one that the VM made. It must
// follow `inline_terms_work`.
bool heap_writing_works(ErlNifEnv* env);

}  // namespace pelemay::inline erts
