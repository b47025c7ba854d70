#include "nif/list_reader.hpp"

namespace pelemay::nif {

std::optional<Scalar> read_scalar(ErlNifEnv* env, Term term, AtomTable& atoms) {
  int64_t word = 0;
  if (PortableTerms::get_integer(env, term, word)) return Scalar{Kind::Integer, word};
  if (PortableTerms::get_float_bits(env, term, word)) return Scalar{Kind::Float, word};
  const auto index = enif_is_atom(env, term) != 0 ? atoms.index_of(term) : std::nullopt;
  if (!index) return std::nullopt;
  return Scalar{*index <= kTrueAtom ? Kind::Boolean : Kind::Atom, *index};
}

template <typename Terms>
ListBlock read_block(ErlNifEnv* env, Term& list, AtomTable& atoms, int64_t most, int64_t* words,
                     uint8_t* kinds) {
  constexpr uint64_t kHalf = uint64_t{1} << kNarrowInputBits;
  uint64_t spread = 0;  // below 2 * kHalf while every integer is narrow
  unsigned seen = 0;
  int64_t count = 0;
  const auto keep = [&](Kind kind, int64_t word) {
    words[count] = word;
    kinds[count] = static_cast<uint8_t>(kind);
    seen |= KindSet{kind}.bits();
    if (kind == Kind::Integer) spread |= static_cast<uint64_t>(word) + kHalf;
  };

  Term rest = list;
  Term head = 0;
  Term tail = 0;
  for (; count < most && Terms::split(env, rest, head, tail); rest = tail, ++count) {
    int64_t word = 0;
    if (Terms::get_integer(env, head, word)) {
      keep(Kind::Integer, word);
    } else if (Terms::get_float_bits(env, head, word)) {
      keep(Kind::Float, word);
    } else [[unlikely]] {
      const std::optional<Scalar> scalar = read_scalar(env, head, atoms);
      if (!scalar) return {.odd = true};
      keep(scalar->kind, scalar->word);
    }
  }
  list = rest;
  std::fill_n(words + count, PELEMAY_MAX_LANES, 0);
  std::fill_n(kinds + count, PELEMAY_MAX_LANES, 0);

  const bool last = !Terms::split(env, rest, head, tail);
  return {.count = count,
          .sighting = {KindSet::from_bits(seen), spread >= 2 * kHalf},
          .last = last,
          .odd = last && enif_is_empty_list(env, rest) == 0};
}

template ListBlock read_block<InlineTerms>(ErlNifEnv*, Term&, AtomTable&, int64_t, int64_t*,
                                           uint8_t*);
template ListBlock read_block<PortableTerms>(ErlNifEnv*, Term&, AtomTable&, int64_t, int64_t*,
                                             uint8_t*);

}  // namespace pelemay::nif
