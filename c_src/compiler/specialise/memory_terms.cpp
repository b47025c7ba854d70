// The reading of terms, by term_layout.h or through runtime calls.
#include <cstddef>

#include "compiler/ir/formats.hpp"
#include "compiler/specialise/memory.hpp"
#include "compiler/specialise/type_switch.hpp"
#include "erts/term_layout.h"

namespace pelemay {

using ir::Op;
using ir::Type;
using ir::Value;

Typed Memory::term(Value bits) {
  return out_.only(Kind::Term, out_.make(Op::RefOfBits, Type::Ref, {bits}));
}

Value Memory::bits_of(const Typed& value) {
  return out_.make(Op::BitsOfRef, Type::I64, {out_.payload(Kind::Term, value)});
}

// Of a boolean or an atom of the site.
Value Memory::atom_bits(const Typed& value) {
  Typed atoms = value;
  atoms.kinds = value.kinds & kAtoms;
  return load(indexed(context(offsetof(PelemayContext, atoms)), out_.word_of(atoms), 3));
}

Value Memory::header_has(Value bits, Wide mask, Value tag) {
  return and_then(masked_equals(bits, PELEMAY_PRIMARY_MASK, PELEMAY_BOXED_TAG), [&] {
    const Value header = load(offset(bits, word(-PELEMAY_BOXED_TAG)));
    return out_.apply(Op::Equal, {out_.apply(Op::And, {header, word(mask)}), tag});
  });
}

Value Memory::term_is(PelemayClass what, Value bits) {
  if (what == PELEMAY_IS_EMPTY)
    return out_.apply(Op::Equal, {bits, context(offsetof(PelemayContext, empty_list))});
  if (!portable_ && what == PELEMAY_IS_CELL)
    return masked_equals(bits, PELEMAY_PRIMARY_MASK, PELEMAY_CELL_TAG);
  if (!portable_ && what == PELEMAY_IS_TUPLE)
    return header_has(bits, PELEMAY_SUBTAG_MASK, word(PELEMAY_TUPLE_SUBTAG));
  if (!portable_ && what == PELEMAY_IS_MAP) {
    const Value header = context(offsetof(PelemayContext, small_map_header));
    return header_has(bits, PELEMAY_SUBTAG_MASK,
                      out_.apply(Op::And, {header, word(PELEMAY_SUBTAG_MASK)}));
  }
  return equals(call(pelemay_is, {of_term(bits), plain(word(what))}).word, 1);
}

Typed Memory::part_of_cell(PelemayRuntimeCall part, Value bits) {
  if (portable_) return term(call(part, {of_term(bits)}).word);
  const Value cell = offset(bits, word(-PELEMAY_CELL_TAG));
  return term(part == pelemay_head ? load(cell) : out_.make(Op::LoadTail, Type::I64, {cell}));
}

Typed Memory::term_tuple_size(Value bits) {
  if (portable_) return integer(call(pelemay_tuple_size, {of_term(bits)}).word);
  const Value header = load(offset(bits, word(-PELEMAY_BOXED_TAG)));
  return integer(out_.apply(Op::Shr, {header, word(PELEMAY_SIZE_SHIFT)}));
}

Typed Memory::term_field(Value bits, Value index) {
  if (portable_) return term(call(pelemay_field, {of_term(bits), plain(index)}).word);
  return term(load(indexed(offset(bits, word(-PELEMAY_BOXED_TAG)), index, 3), 1));
}

// An atom is looked for where it was in the last map. Equal structs need not share their keys.
Typed Memory::term_lookup(const Typed& map, const Typed& key,
                          const std::function<Typed(const Typed&)>& found,
                          const std::function<Typed()>& missing) {
  const Value bits = bits_of(map);
  const auto by_runtime_call = [&] { return call(pelemay_find, {of_term(bits), loose(key)}); };
  const auto answer = [&](const Cell& cell) {
    return out_.choose(
        equals(cell.tag, PELEMAY_NOT_FOUND), [&] { return path(Path::MissingKey, missing); },
        [&] { return found(term(cell.word)); });
  };
  if (portable_ || key.kinds != KindSet{Kind::Atom}) return answer(by_runtime_call());

  const Value last_place = out_.lasting_variable(word(0));
  const Value place = out_.get(last_place);
  const Value words = offset(bits, word(-PELEMAY_BOXED_TAG));
  const Value size = out_.make(Op::SmallMapSize, Type::I64, {out_.payload(Kind::Term, map)});
  const Value in_bounds = out_.apply(Op::Less, {place, size});
  const Value is_there = and_then(in_bounds, [&] {
    return out_.apply(Op::Equal, {bits_of(term_field(load(words, PELEMAY_SMALL_MAP_KEYS), place)),
                                  atom_bits(key)});
  });
  return answer(choose(
      is_there, [&] { return of_term(load(indexed(words, place, 3), PELEMAY_SMALL_MAP_VALUES)); },
      [&] {
        out_.set(last_place, call(pelemay_key_place, {of_term(bits), loose(key)}).word);
        return by_runtime_call();
      }));
}

// `other` is for what is no number, and for a bignum unless those are opened too.
Typed Memory::open_term(Value bits, bool wide, const TypedBuilder::Lazy& other) {
  const auto on = [this](Path which, const TypedBuilder::Lazy& then) {
    return [=, this] { return path(which, then); };
  };
  const auto big =
      on(Path::BigInteger, [&] { return wide_integer(call(pelemay_halves, {of_term(bits)})); });
  if (portable_) {
    return by_tag(call(pelemay_open, {of_term(bits)}), kNumbers, [&] {
      return out_.choose(wide ? term_is(PELEMAY_IS_INTEGER, bits) : out_.truth(false), big, other);
    });
  }

  const auto boxed = [&] {
    const Value address = offset(bits, word(-PELEMAY_BOXED_TAG));
    const Value header = load(address);
    const auto real = on(Path::Float, [&] {
      return out_.only(Kind::Float, out_.make(Op::Load, Type::F64, {address}, 1));
    });

    return out_.choose(equals(header, PELEMAY_FLOAT_HEADER), real, [&] {
      return out_.choose(wide ? masked_equals(header, PELEMAY_BIGNUM_MASK, PELEMAY_BIGNUM_SUBTAG)
                              : out_.truth(false),
                         big, other);
    });
  };
  const auto small = on(Path::SmallInteger, [&] {
    const Value number = out_.apply(Op::Shr, {bits, word(PELEMAY_SMALL_SHIFT)});
    return out_.only(Kind::Integer, out_.make(Op::Convert, Type::Int, {number},
                                              ir::Format{64 - PELEMAY_SMALL_SHIFT, true}.code()));
  });
  const Value is_small = masked_equals(bits, PELEMAY_SMALL_TAG, PELEMAY_SMALL_TAG);
  const Value is_boxed = masked_equals(bits, PELEMAY_PRIMARY_MASK, PELEMAY_BOXED_TAG);
  if (has_path(Path::Float))
    return out_.choose(is_boxed, boxed, [&] { return out_.choose(is_small, small, other); });
  return out_.choose(is_small, small, [&] { return out_.choose(is_boxed, boxed, other); });
}

Typed Memory::as_word_or_term(Value bits) {
  return open_term(bits, false, [&] { return path(Path::TermCell, [&] { return term(bits); }); });
}

Typed Memory::opened(const Typed& value) {
  if (kScalars.covers(value.kinds)) return value;
  const auto as = [&](Kind kind) {
    return [&, kind] { return out_.only(kind, out_.payload(kind, value)); };
  };
  return TypeSwitch(out_, value)
      .when(Kind::Term,
            [&] {
              return open_term(bits_of(value), true, [&] {
                return path(Path::NoNumber, [&] { return out_.only(Kind::Atom, word(0)); });
              });
            })
      .when(Kind::Float, as(Kind::Float))
      .when(Kind::Integer, as(Kind::Integer))
      .otherwise([&] {
        const Value is_big =
            masked_equals(out_.payload(Kind::Object, value), PELEMAY_OBJECT_TAG_MASK, PELEMAY_BIG);
        const auto big = [&] {
          return wide_integer(load_cell(address_of(out_.payload(Kind::Object, value))));
        };
        return out_.choose(
            out_.both(out_.is({Kind::Object}, value), is_big),
            [&] { return path(Path::WideObject, big); },
            [&] { return out_.only(Kind::Atom, word(0)); });
      });
}

}  // namespace pelemay
