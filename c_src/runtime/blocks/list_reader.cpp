#include "runtime/blocks/list_reader.hpp"

namespace pelemay::runtime {
std::optional<Scalar> read_scalar(ErlNifEnv* env, Term term, AtomTable& atoms) {
  int64_t word = 0;
  if (PortableTerms::get_integer(env, term, word)) return Scalar{Kind::Integer, word};
  if (PortableTerms::get_float_bits(env, term, word)) return Scalar{Kind::Float, word};
  const auto index = enif_is_atom(env, term) != 0 ? atoms.index_of(term) : std::nullopt;
  if (!index) return std::nullopt;
  return Scalar{*index <= kTrueAtom ? Kind::Boolean : Kind::Atom, *index};
}

namespace {

// `read_cells` reads any scalars, until the block has `stop` elements. It works on copies that stay
// in registers, since a store to `kinds` might otherwise alias anything.
template <typename Terms>
[[gnu::always_inline]] inline void read_cells(ErlNifEnv* env, Term& list, AtomTable& atoms,
                                              int64_t stop, int64_t* words, uint8_t* kinds,
                                              ListBlock& block) {
  int64_t count = block.count;
  unsigned seen = 0;
  bool wide = false;
  Term rest = list;
  Term head = 0;
  Term tail = 0;
  for (; count < stop && Terms::uncons(env, rest, head, tail); rest = tail) {
    const auto keep = [&](Kind kind, int64_t word) {
      words[count] = word;
      kinds[count++] = static_cast<uint8_t>(kind);
      seen |= KindSet{kind}.bits();
    };
    if (int64_t word = 0; Terms::get_integer(env, head, word) && is_narrow(word)) {
      keep(Kind::Integer, word);
    } else if (Terms::get_float_bits(env, head, word)) {
      keep(Kind::Float, word);
    } else if (const auto scalar = read_scalar(env, head, atoms)) [[unlikely]] {
      keep(scalar->kind, scalar->word);
      wide |= scalar->kind == Kind::Integer;
    } else {
      block.odd = true;
      break;
    }
  }
  list = rest;
  block.last = !Terms::uncons(env, rest, head, tail);
  block.count = count;
  block.types = {block.types.kinds | KindSet::from_bits(seen), block.types.wide || wide};
}

void read_run(Term& list, int64_t most, int64_t* words, uint8_t* kinds, ListBlock& block) {
  const int64_t start = block.count;
  Kind kind = Kind::Integer;
  int64_t length = InlineTerms::read_integers(list, most - start, words + start, kNarrowInputBits);
  if (length == 0) {
    kind = Kind::Float;
    length = InlineTerms::read_floats(list, most - start, words + start);
  }
  if (length == 0) return;
  std::fill_n(kinds + start, length, static_cast<uint8_t>(kind));
  block.types.kinds = block.types.kinds | KindSet{kind};
  block.count += length;
}

}  // namespace

// The reader alternates between a stretch of single cells and a run of evenly spaced ones. The
// stretches grow, so that a list with no runs soon stops paying for the attempts, and a short list
// never starts to.
ListBlock read_block(ErlNifEnv* env, bool inline_terms, Term& list, AtomTable& atoms, int64_t most,
                     int64_t* words, uint8_t* kinds) {
  ListBlock block;
  for (int64_t stretch = 16; block.count < most && !block.last && !block.odd; stretch *= 2) {
    if (inline_terms && block.count > 0) read_run(list, most, words, kinds, block);
    const int64_t stop = std::min(most, block.count + stretch);
    if (inline_terms) {
      read_cells<InlineTerms>(env, list, atoms, stop, words, kinds, block);
    } else {
      read_cells<PortableTerms>(env, list, atoms, stop, words, kinds, block);
    }
  }
  block.odd |= block.last && enif_is_empty_list(env, list) == 0;

  // Masked lanes should not hold subnormal floats, which are slow to compute with.
  std::fill_n(words + block.count, PELEMAY_MAX_LANES, 0);
  std::fill_n(kinds + block.count, PELEMAY_MAX_LANES, 0);
  return block;
}

}  // namespace pelemay::runtime
