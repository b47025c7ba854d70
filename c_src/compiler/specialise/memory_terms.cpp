// This file builds the code that reads the VM's terms, by term_layout.h or through runtime calls.
#include <cstddef>

#include "compiler/ir/formats.hpp"
#include "compiler/specialise/memory.hpp"
#include "compiler/specialise/type_switch.hpp"
#include "erts/term_layout.h"

namespace pelemay {

using namespace ir;

Typed Memory::term(Value bits) {
  return out_.only(Kind::Term, out_.make(Op::RefOfBits, Type::Ref, {bits}));
}

Value Memory::bits_of(const Typed& value) {
  return out_.make(Op::BitsOfRef, Type::I64, {out_.payload(Kind::Term, value)});
}

// The value must be a boolean or an atom of the site's table.
Value Memory::atom_bits(const Typed& value) {
  const Value index = out_.word_of(value.narrowed(kAtoms));
  return load(indexed(context(offsetof(PelemayContext, atoms)), index, 3));
}

Value Memory::boxed_address(Value bits) { return out_.with(Op::Add, bits, -PELEMAY_BOXED_TAG); }

Value Memory::term_is(PelemayClass what, const Typed& value) {
  return out_.and_then(out_.is({Kind::Term}, value),
                       [&] { return bits_are(what, bits_of(value)); });
}

Value Memory::bits_are(PelemayClass what, Value bits) {
  if (what == PELEMAY_IS_EMPTY)
    return out_.equal(bits, context(offsetof(PelemayContext, empty_list)));
  if (portable_ || what > PELEMAY_IS_MAP)
    return out_.equals(call(pelemay_is, {of_term(bits), plain(out_.word(what))}).word, 1);
  if (what == PELEMAY_IS_CELL)
    return out_.masked_equals(bits, PELEMAY_PRIMARY_MASK, PELEMAY_CELL_TAG);

  const auto subtag_of = [&](Value header) {
    return out_.with(Op::And, header, PELEMAY_SUBTAG_MASK);
  };
  const Value wanted = what == PELEMAY_IS_TUPLE
                           ? out_.word(PELEMAY_TUPLE_SUBTAG)
                           : subtag_of(context(offsetof(PelemayContext, small_map_header)));
  return out_.and_then(out_.masked_equals(bits, PELEMAY_PRIMARY_MASK, PELEMAY_BOXED_TAG),
                       [&] { return out_.equal(subtag_of(load(boxed_address(bits))), wanted); });
}

Typed Memory::part_of_cell(PelemayRuntimeCall part, const Typed& list) {
  if (portable_) return term(call(part, {loose(list)}).word);
  const Value cell = out_.with(Op::Add, bits_of(list), -PELEMAY_CELL_TAG);
  return term(part == pelemay_head ? load(cell) : out_.make(Op::LoadTail, Type::I64, {cell}));
}

Typed Memory::term_tuple_size(Value bits) {
  if (portable_) return out_.integer_of_word(call(pelemay_tuple_size, {of_term(bits)}).word);
  return out_.integer_of_word(out_.with(Op::Shr, load(boxed_address(bits)), PELEMAY_SIZE_SHIFT));
}

Typed Memory::term_field(Value bits, Value index) {
  if (portable_) return term(call(pelemay_field, {of_term(bits), plain(index)}).word);
  return term(load(indexed(boxed_address(bits), index, 3), 1));
}

// An inline cache holds the index at which the last map had the atom. It checks the key there,
// because equal structs need not share their tuple of keys.
Typed Memory::term_lookup(const Typed& map, const Typed& key,
                          const std::function<Typed(const Typed&)>& found,
                          const Lazy<Typed>& missing) {
  const Value bits = bits_of(map);
  const auto by_runtime_call = [&] { return call(pelemay_find, {of_term(bits), loose(key)}); };
  const auto answer = [&](const Cell& cell) {
    return out_.choose(out_.equals(cell.tag, PELEMAY_NOT_FOUND), on_path(Path::MissingKey, missing),
                       [&] { return found(term(cell.word)); });
  };
  if (portable_ || key.kinds != KindSet{Kind::Atom}) return answer(by_runtime_call());

  const Value cache = out_.lasting_variable(out_.word(0));
  const Value index = out_.get(cache);
  const Value words = boxed_address(bits);
  const Value size = out_.make(Op::SmallMapSize, Type::I64, {out_.payload(Kind::Term, map)});
  const Value is_there = out_.and_then(out_.less(index, size), [&] {
    const Value there = bits_of(term_field(load(words, PELEMAY_SMALL_MAP_KEYS), index));
    return out_.equal(there, atom_bits(key));
  });
  const auto hit = [&] {
    return of_term(load(indexed(words, index, 3), PELEMAY_SMALL_MAP_VALUES));
  };
  return answer(choose(is_there, hit, [&] {
    out_.set(cache, call(pelemay_key_place, {of_term(bits), loose(key)}).word);
    return by_runtime_call();
  }));
}

// `other` is for a term that is no number, and for a bignum unless `wide` is set.
Typed Memory::open_term(Value bits, bool wide, const Lazy<Typed>& other) {
  const auto big_if = [&](const Lazy<Value>& test) {
    const auto big = [&] { return wide_integer(call(pelemay_halves, {of_term(bits)})); };
    return wide ? out_.choose(test(), on_path(Path::BigInteger, big), other) : other();
  };
  if (portable_) {
    return by_tag(call(pelemay_open, {of_term(bits)}), kNumbers,
                  [&] { return big_if([&] { return bits_are(PELEMAY_IS_INTEGER, bits); }); });
  }

  const auto boxed = [&] {
    const Value address = boxed_address(bits);
    const Value header = load(address);
    const auto real = [&] {
      return out_.only(Kind::Float, out_.make(Op::Load, Type::F64, {address}, 1));
    };
    return out_.choose(out_.equals(header, PELEMAY_FLOAT_HEADER), on_path(Path::Float, real), [&] {
      return big_if(
          [&] { return out_.masked_equals(header, PELEMAY_BIGNUM_MASK, PELEMAY_BIGNUM_SUBTAG); });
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

Typed Memory::as_word_or_term(Value bits) {
  return open_term(bits, false, on_path(Path::TermCell, [&] { return term(bits); }));
}

Typed Memory::opened(const Typed& value) {
  if (kScalars.covers(value.kinds)) return value;
  const Typed no_number = out_.only(Kind::Atom, out_.word(0));
  const auto open = [&](const Typed& alone) {
    return open_term(bits_of(alone), true, on_path(Path::NoNumber, no_number));
  };
  const auto big =
      on_path(Path::WideObject, [&] { return wide_integer(load_cell(address_of(value))); });
  return TypeSwitch(out_, value)
      .when({Kind::Term}, open)
      .when({Kind::Float}, std::identity{})
      .when({Kind::Integer}, std::identity{})
      .otherwise([&] { return out_.choose(object_is(PELEMAY_BIG, value), big, no_number); });
}

}  // namespace pelemay
