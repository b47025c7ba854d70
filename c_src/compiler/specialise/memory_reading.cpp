// This file builds the code that reads the VM's terms, by term_layout.h.
#include <cstddef>

#include "compiler/ir/formats.hpp"
#include "compiler/specialise/memory.hpp"
#include "compiler/specialise/type_switch.hpp"
#include "erts/term_layout.h"

namespace pelemay {

using namespace ir;

Typed Memory::term_at(Value address, Wide words) { return out_.term(ref_of(load(address, words))); }

Value Memory::bits_of(const Typed& value) {
  return out_.make(Op::BitsOfRef, Type::I64, {out_.payload(Kind::Term, value)});
}

// The value must be a boolean or an atom of the site's table.
Value Memory::atom_bits(const Typed& value) {
  return out_.apply(Op::AtomBits, {out_.word_of(value.narrowed(kAtoms))});
}

Value Memory::boxed_address(const Typed& term) {
  return out_.with(Op::Add, bits_of(term), -PELEMAY_BOXED_TAG);
}

Value Memory::term_is(PelemayClass what, const Typed& value) {
  return out_.and_then(out_.is({Kind::Term}, value), [&] { return bits_are(what, value); });
}

Value Memory::bits_are(PelemayClass what, const Typed& term) {
  if (what > PELEMAY_IS_ATOM)
    return out_.equals(call(pelemay_is, {out_.payload(Kind::Term, term), out_.word(what)}).first,
                       1);
  const Value bits = bits_of(term);
  if (what == PELEMAY_IS_EMPTY) return out_.equals(bits, PELEMAY_NIL);
  if (what == PELEMAY_IS_ATOM) return out_.masked_equals(bits, PELEMAY_ATOM_MASK, PELEMAY_ATOM_TAG);
  if (what == PELEMAY_IS_CELL)
    return out_.masked_equals(bits, PELEMAY_PRIMARY_MASK, PELEMAY_CELL_TAG);

  const auto subtag_of = [&](Value header) {
    return out_.with(Op::And, header, PELEMAY_SUBTAG_MASK);
  };
  const Value wanted = what == PELEMAY_IS_TUPLE
                           ? out_.word(PELEMAY_TUPLE_SUBTAG)
                           : subtag_of(context(offsetof(PelemayContext, small_map_header)));
  return out_.and_then(out_.masked_equals(bits, PELEMAY_PRIMARY_MASK, PELEMAY_BOXED_TAG),
                       [&] { return out_.equal(subtag_of(load(boxed_address(term))), wanted); });
}

Typed Memory::term_head(const Typed& list) {
  return term_at(out_.with(Op::Add, bits_of(list), -PELEMAY_CELL_TAG));
}

Typed Memory::term_tail(const Typed& list) {
  const Value cell = out_.with(Op::Add, bits_of(list), -PELEMAY_CELL_TAG);
  return out_.term(ref_of(out_.make(Op::LoadTail, Type::I64, {cell})));
}

Typed Memory::term_tuple_size(const Typed& tuple) {
  constexpr Format kArity = {24};
  return out_.integer_of_word(out_.with(Op::Shr, load(boxed_address(tuple)), PELEMAY_SIZE_SHIFT),
                              kArity.code());
}

Typed Memory::term_field(const Typed& tuple, Value index) {
  return term_at(indexed(boxed_address(tuple), index, 3), 1);
}

Value Memory::small_map_size(const Typed& term) {
  return out_.make(Op::SmallMapSize, Type::I64, {out_.payload(Kind::Term, term)});
}

// The inline cache checks the key at its index, because equal structs need not share their tuple of
// keys. So calls on other threads may change the index at any time.
Memory::KeyCache Memory::probe_key(const Typed& map, const Typed& atom) {
  const Value address = out_.make(Op::Static, Type::I64);
  const Value index = load(address);
  const Value hits = out_.and_then(out_.less(index, small_map_size(map)), [&] {
    const Typed keys = term_at(boxed_address(map), PELEMAY_SMALL_MAP_KEYS);
    return out_.equal(bits_of(term_field(keys, index)), atom_bits(atom));
  });
  return {address, index, hits};
}

void Memory::refill(const KeyCache& cache, const Typed& map, const Typed& atom) {
  call(pelemay_key_place, {out_.payload(Kind::Term, map), atom_bits(atom), cache.address});
}

Value Memory::term_lookup(const Typed& map, const Typed& key) {
  const auto by_runtime_call = [&] {
    const Values operands = {out_.payload(Kind::Term, map), out_.word(PELEMAY_PLAIN_MAP),
                             stored(key)};
    return call_for_term(pelemay_find, operands).first;
  };
  if (key.kinds != KindSet{Kind::Atom}) return by_runtime_call();

  const KeyCache cache = probe_key(map, key);
  const auto hit = [&] {
    return ref_of(load(indexed(boxed_address(map), cache.index, 3), PELEMAY_SMALL_MAP_VALUES));
  };
  return out_.choose_value(cache.hits, hit, [&] {
    refill(cache, map, key);
    return by_runtime_call();
  });
}

// `other` is for a term that is no number, and for a bignum unless `wide` is set.
Typed Memory::open_term(const Typed& term, bool wide, const Lazy<Typed>& other) {
  const Value bits = bits_of(term);
  const auto big = [&] {
    const auto [high, low] = call(pelemay_halves, {out_.payload(Kind::Term, term)});
    return wide_integer(high, low);
  };
  const auto boxed = [&] {
    const Value address = boxed_address(term);
    const Value header = load(address);
    const auto real = [&] { return out_.only(Kind::Float, load(address, 1, Type::F64)); };
    return out_.choose(out_.equals(header, PELEMAY_FLOAT_HEADER), on_path(Path::Float, real), [&] {
      if (!wide) return other();
      return out_.choose(out_.masked_equals(header, PELEMAY_BIGNUM_MASK, PELEMAY_BIGNUM_SUBTAG),
                         on_path(Path::BigInteger, big), other);
    });
  };
  const auto small = on_path(Path::SmallInteger, [&] {
    const Format format{64 - PELEMAY_SMALL_SHIFT, true};
    return out_.integer_of_word(out_.with(Op::Shr, bits, PELEMAY_SMALL_SHIFT), format.code());
  });
  const Value is_small = out_.masked_equals(bits, PELEMAY_SMALL_TAG, PELEMAY_SMALL_TAG);
  const Value is_boxed = out_.masked_equals(bits, PELEMAY_PRIMARY_MASK, PELEMAY_BOXED_TAG);
  if (has_path(Path::Float))
    return out_.choose(is_boxed, boxed, [&] { return out_.choose(is_small, small, other); });
  return out_.choose(is_small, small, [&] { return out_.choose(is_boxed, boxed, other); });
}

Typed Memory::as_word_or_term(const Typed& term) {
  return open_term(term, false, on_path(Path::OtherTerm, term));
}

Typed Memory::opened(const Typed& value) {
  if (kScalars.covers(value.kinds)) return value;
  const Typed no_number = out_.only(Kind::Atom, out_.word(0));
  const auto open = [&](const Typed& term) {
    return open_term(term, true, on_path(Path::NoNumber, no_number));
  };
  return TypeSwitch(out_, value)
      .when({Kind::Term}, open)
      .when({Kind::Float}, std::identity{})
      .when({Kind::Integer}, std::identity{})
      .otherwise(on_path(Path::NoNumber, no_number));
}

}  // namespace pelemay
