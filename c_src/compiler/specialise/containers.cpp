// Tests, comparisons, tuples and maps. Lists and ranges are in data_lists.cpp.
#include "compiler/specialise/containers.hpp"

#include <algorithm>
#include <map>

#include "compiler/specialise/type_switch.hpp"

namespace pelemay {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;
using Tag = Layout::Tag;

namespace {

bool has_class(Tag tag, PelemayClass what) {
  return tag == Tag::Tuple ? what == PELEMAY_IS_TUPLE
                           : (tag == Tag::Range || tag == Tag::Record) && what == PELEMAY_IS_MAP;
}

}  // namespace

Value Containers::is(PelemayClass what, const Typed& value) {
  Value holds = memory_.and_then(out_.is({Kind::Term}, value),
                                 [&] { return memory_.term_is(what, memory_.bits_of(value)); });
  if (what == PELEMAY_IS_BINARY || what == PELEMAY_IS_BITSTRING)
    return out_.either(holds, bits_.is(what, value));
  if (what <= PELEMAY_IS_MAP) {
    constexpr std::array kTags = {PELEMAY_LIST, PELEMAY_EMPTY, PELEMAY_TUPLE, PELEMAY_RECORD};
    const int mask = what == PELEMAY_IS_MAP ? int{PELEMAY_RECORD} : int{PELEMAY_OBJECT_TAG_MASK};
    const Value has_tag =
        memory_.masked_equals(out_.payload(Kind::Object, value), mask, kTags[what]);
    holds = out_.either(holds, out_.both(out_.is({Kind::Object}, value), has_tag));
  }
  for (const Aggregate& aggregate : value.aggregates) {
    if (has_class(aggregate.layout.tag, what)) holds = out_.either(holds, aggregate.test);
    if (aggregate.layout.tag != Tag::Window || what > PELEMAY_IS_EMPTY) continue;
    const Value empty = out_.apply(
        Op::Equal, {out_.payload(Kind::Integer, aggregate.fields[1]), out_.constant(Type::Int, 0)});
    holds = out_.either(
        holds, out_.both(aggregate.test, what == PELEMAY_IS_EMPTY ? empty : out_.negated(empty)));
  }
  return holds;
}

Value Containers::is_kind(KindSet kinds, const Typed& value, const Opener& number) {
  if (kNumbers.covers(kinds)) return out_.is(kinds, number(0));
  if (kinds == kAtoms) return out_.either(out_.is(kAtoms, value), is(PELEMAY_IS_ATOM, value));
  const auto is_exactly = [&](bool truth) {
    return same_as_atom(value, memory_.boolean(out_.truth(truth)));
  };
  if (!value.kinds.has(Kind::Term)) return out_.is(kinds, value);
  return out_.either(is_exactly(true), is_exactly(false));
}

Value Containers::same_as_atom(const Typed& value, const Typed& atom) {
  const Value as_term = memory_.and_then(out_.is({Kind::Term}, value), [&] {
    return out_.apply(Op::Equal, {memory_.bits_of(value), memory_.atom_bits(atom)});
  });
  return out_.either(arithmetic_.same(value, atom), as_term);
}

Value Containers::compare(Op op, const Typed& a, const Typed& b, const Opener& number) {
  const bool equality = op == Op::Same || op == Op::Equal;
  if (a.kinds.size() == 0 || b.kinds.size() == 0) return out_.truth(false);
  if (equality && kAtoms.covers(b.kinds)) return same_as_atom(a, b);
  if (equality && kAtoms.covers(a.kinds)) return same_as_atom(b, a);

  const Typed x = number(0);
  const Typed y = number(1);
  const auto as_numbers = [&] {
    Typed left = x;
    Typed right = y;
    left.kinds = x.kinds & kNumbers;
    right.kinds = y.kinds & kNumbers;
    return Values{op == Op::Same ? arithmetic_.same(left, right)
                                 : arithmetic_.compare(op, left, right)};
  };
  const auto otherwise = [&] {
    // A number comes before every other term.
    if (!kNumbers.covers(a.kinds) && !kNumbers.covers(b.kinds))
      return Values{compare_others(op, a, b)};
    return Values{out_.truth(!equality && kNumbers.covers(a.kinds))};
  };
  return out_.branch(out_.both(out_.is(kNumbers, x), out_.is(kNumbers, y)), as_numbers,
                     otherwise)[0];
}

Value Containers::compare_others(Op op, const Typed& a, const Typed& b) {
  const std::vector cells = {memory_.loose(a), memory_.loose(b)};
  if (op == Op::Same) return memory_.equals(memory_.call(pelemay_same, cells).word, 1);
  return out_.apply(op, {memory_.call(pelemay_compare, cells).word, memory_.word(0)});
}

// So that a parameter is not a term in a loop's first iteration and something else in the others.
Typed Containers::unboxed(const Typed& value, ir::Use use) {
  const auto of_term = [&] {
    const Value bits = memory_.bits_of(value);
    if (use != ir::Use::MatchesBits) return memory_.as_word_or_term(bits);
    return out_.choose(
        memory_.term_is(PELEMAY_IS_BITSTRING, bits),
        [&] {
          return memory_.path(Memory::Path::BitsTarget,
                              [&] { return bits_.view(memory_.term(bits)); });
        },
        [&] { return memory_.path(Memory::Path::TermCell, [&] { return memory_.term(bits); }); });
  };
  Typed others = value;
  others.kinds = value.kinds & (kScalars | KindSet{Kind::Object, Kind::Aggregate});
  if (use != ir::Use::Any && out_.constant_of(bits_.has_tag(Tag::Packed, value)) == 1)
    return bits_.view(value);
  return TypeSwitch(out_, value).when(Kind::Term, of_term).otherwise([&] { return others; });
}

Typed Containers::tuple(std::vector<Typed> fields) {
  const size_t size = fields.size();
  return out_.aggregate({Tag::Tuple, size, {}}, std::move(fields));
}

Typed Containers::tuple_size(const Typed& tuple) {
  const auto of_object = [&] {
    const Value header = memory_.load(memory_.address_of(out_.payload(Kind::Object, tuple)), -2);
    return memory_.integer(out_.apply(Op::Shr, {header, memory_.word(PELEMAY_COUNT_SHIFT)}));
  };
  return TypeSwitch(out_, tuple)
      .when(Tag::Tuple,
            [&](const Aggregate& aggregate) {
              return out_.only(Kind::Integer, out_.constant(Type::Int, aggregate.layout.size));
            })
      .when(Kind::Term, [&] { return memory_.term_tuple_size(memory_.bits_of(tuple)); })
      .when(Kind::Object, of_object)
      .choose();
}

Typed Containers::field(const Typed& tuple, Value index) {
  const Value place = out_.make(Op::Convert, Type::I64, {index});
  const auto of_shape = [&](const Aggregate& aggregate) {
    const std::function<Typed(size_t)> from = [&](size_t at) {
      if (at == aggregate.fields.size()) return Typed{};
      return out_.choose(
          memory_.equals(place, at), [&] { return aggregate.fields[at]; },
          [&] { return from(at + 1); });
    };
    return from(0);
  };
  const auto of_object = [&] {
    const Value first = memory_.address_of(out_.payload(Kind::Object, tuple));
    return memory_.from_kept(memory_.load_cell(memory_.indexed(first, place, 4)));
  };
  return TypeSwitch(out_, tuple)
      .when(Tag::Tuple, of_shape)
      .when(Kind::Term, [&] { return memory_.term_field(memory_.bits_of(tuple), place); })
      .when(Kind::Object, of_object)
      .choose();
}

// A tuple that is held as its fields stays so, and any other is copied.
Typed Containers::with_field(const Typed& tuple, const Typed& index, const Typed& value) {
  const Value place = out_.make(Op::Convert, Type::I64, {out_.payload(Kind::Integer, index)});
  const auto of_shape = [&](const Aggregate& aggregate) {
    std::vector<Typed> fields;
    for (const Typed& old : aggregate.fields) {
      fields.push_back(out_.choose(
          memory_.equals(place, std::ssize(fields)), [&] { return value; }, [&] { return old; }));
    }
    return out_.aggregate(aggregate.layout, std::move(fields));
  };
  const auto of_kind = [&](Kind kind) {
    return [&, kind] {
      const std::vector cells = {memory_.loose(out_.only(kind, out_.payload(kind, tuple))),
                                 memory_.plain(place), memory_.loose(value)};
      return memory_.object(memory_.call(pelemay_with_field, cells).word);
    };
  };
  return TypeSwitch(out_, tuple)
      .when(Tag::Tuple, of_shape)
      .when(Kind::Term, of_kind(Kind::Term))
      .when(Kind::Object, of_kind(Kind::Object))
      .choose();
}

Typed Containers::entry(bool found, const Typed& value) {
  return tuple({memory_.boolean(out_.truth(found)), value});
}

Typed Containers::lookup(const Typed& map, const Typed& key) {
  const auto found = [this](const Typed& value) { return entry(true, value); };
  const auto missing = [this] { return entry(false, {}); };
  const auto in_object = [&] {
    const Memory::Cell whole = {memory_.word(PELEMAY_OBJECT), out_.payload(Kind::Object, map)};
    const Memory::Cell cell = memory_.call(pelemay_find, {whole, memory_.loose(key)});
    return out_.choose(memory_.equals(cell.tag, PELEMAY_NOT_FOUND), missing,
                       [&] { return found(memory_.from_loose(cell)); });
  };
  return TypeSwitch(out_, map)
      .when(Tag::Record, [&](const Aggregate& record) { return lookup_in_record(record, key, 0); })
      .when(Tag::Range, [&](const Aggregate&) { return out_.bail_out(); })
      .when(Kind::Term, [&] { return memory_.term_lookup(map, key, found, missing); })
      .when(Kind::Object, in_object)
      .otherwise(missing);
}

Typed Containers::lookup_in_record(const Aggregate& record, const Typed& key, size_t from) {
  if (from == record.layout.keys.size()) return lookup(record.fields[0], key);
  const Typed own = out_.only(Kind::Atom, memory_.word(record.layout.keys[from]));
  return out_.choose(
      same_as_atom(key, own), [&] { return entry(true, record.fields[from + 1]); },
      [&] { return lookup_in_record(record, key, from + 1); });
}

Typed Containers::update(const Typed& map, std::span<const Typed> changes) {
  const auto record = [&](const Typed& base, std::map<int, Typed> values) {
    for (size_t i = 0; i < changes.size(); i += 2) {
      values[static_cast<int>(out_.constant_of(out_.payload(Kind::Atom, changes[i])).value())] =
          changes[i + 1];
    }
    Layout layout{Tag::Record, values.size() + 1, {}};
    std::vector<Typed> fields = {base};
    for (const auto& [key, value] : values) {
      layout.keys.push_back(key);
      fields.push_back(value);
    }
    return out_.aggregate(layout, fields);
  };
  const auto of_record = [&](const Aggregate& old) {
    std::map<int, Typed> values;
    for (size_t i = 0; i < old.layout.keys.size(); ++i)
      values[old.layout.keys[i]] = old.fields[i + 1];
    return record(old.fields[0], values);
  };
  const auto of_kind = [&](Kind kind) {
    return [&, kind] { return record(out_.only(kind, out_.payload(kind, map)), {}); };
  };
  return TypeSwitch(out_, map)
      .when(Tag::Record, of_record)
      .when(Kind::Term, of_kind(Kind::Term))
      .when(Kind::Object, of_kind(Kind::Object))
      .choose();
}

Typed Containers::runtime_call(PelemayRuntimeCall runtime_call,
                               const std::vector<Typed>& operands) {
  const auto call = [&] {
    std::vector<Memory::Cell> cells;
    cells.reserve(operands.size());
    for (const Typed& operand : operands) cells.push_back(memory_.loose(operand));
    return memory_.call(runtime_call, cells);
  };
  switch (runtime_call) {
    case pelemay_length:
      return TypeSwitch(out_, operands[0])
          .when(Tag::Window, [](const Aggregate& window) { return window.fields[1]; })
          .when(Tag::Array, [this](const Aggregate& array) { return bits_.array_size(array); })
          .otherwise([&] {
            Typed list = operands[0];
            list.kinds = list.kinds & kCompounds;
            list.aggregates.clear();
            return memory_.integer(memory_.call(runtime_call, {memory_.loose(list)}).word);
          });

    case pelemay_with_field: return with_field(operands[0], operands[1], operands[2]);
    case pelemay_await_task:
    case pelemay_map_size: return memory_.integer(call().word);
    default: return memory_.object(call().word);
  }
}

}  // namespace pelemay
