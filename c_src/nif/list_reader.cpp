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
  bool wide = false;
  int64_t count = 0;
  unsigned seen = 0;
  Term rest = list;
  Term head = 0;
  Term tail = 0;
  const auto keep = [&](Kind kind, int64_t word) {
    words[count] = word;
    kinds[count] = static_cast<uint8_t>(kind);
    seen |= KindSet{kind}.bits();
    wide |= kind == Kind::Integer && !is_narrow(word);
  };
  const auto keep_run = [&](Kind kind, int64_t length) {
    if (length == 0) return;
    std::fill_n(kinds + count, length, static_cast<uint8_t>(kind));
    seen |= KindSet{kind}.bits();
    count += length;
  };

  // A run if there is one, then a stretch of single cells. The stretches grow, so that a list with
  // no runs soon stops paying for the attempts.
  for (int64_t stretch = 4; count < most && Terms::split(env, rest, head, tail); stretch *= 3) {
    if constexpr (std::is_same_v<Terms, InlineTerms>) {
      keep_run(Kind::Integer,
               InlineTerms::read_integers(rest, most - count, words + count, kNarrowInputBits));
      keep_run(Kind::Float, InlineTerms::read_floats(rest, most - count, words + count));
    }
    const int64_t stop = std::min(most, count + stretch);
    for (; count < stop && Terms::split(env, rest, head, tail); rest = tail, ++count) {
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
  }
  list = rest;
  std::fill_n(words + count, PELEMAY_MAX_LANES, 0);
  std::fill_n(kinds + count, PELEMAY_MAX_LANES, 0);

  const bool last = !Terms::split(env, rest, head, tail);
  return {.count = count,
          .sighting = {KindSet::from_bits(seen), wide},
          .last = last,
          .odd = last && enif_is_empty_list(env, rest) == 0};
}

template ListBlock read_block<InlineTerms>(ErlNifEnv*, Term&, AtomTable&, int64_t, int64_t*,
                                           uint8_t*);
template ListBlock read_block<PortableTerms>(ErlNifEnv*, Term&, AtomTable&, int64_t, int64_t*,
                                             uint8_t*);

}  // namespace pelemay::nif
