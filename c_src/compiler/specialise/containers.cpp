// This file builds the tests and comparisons of any values, and the operations on tuples and maps.
#include "compiler/specialise/containers.hpp"

#include <map>

#include "compiler/specialise/type_switch.hpp"

namespace pelemay {

using namespace ir;
using Tag = Layout::Tag;

Value Containers::is(PelemayClass what, const Typed& value) {
  Value holds = memory_.term_is(what, value);
  if (what == PELEMAY_IS_BINARY || what == PELEMAY_IS_BITSTRING)
    return out_.either(holds, bits_.is(what, value));
  if (what > PELEMAY_IS_MAP) return holds;

  constexpr std::array kTags = {PELEMAY_LIST, PELEMAY_EMPTY, PELEMAY_TUPLE, PELEMAY_RECORD};
  const int mask = what == PELEMAY_IS_MAP ? int{PELEMAY_RECORD} : int{PELEMAY_OBJECT_TAG_MASK};
  holds = out_.either(holds, memory_.object_is(kTags[what], value, mask));
  for (const auto& [layout, test, fields] : value.aggregates) {
    const bool is_map = layout.tag == Tag::Range || layout.tag == Tag::Record;
    if (what == PELEMAY_IS_MAP ? is_map : what == PELEMAY_IS_TUPLE && layout.tag == Tag::Tuple)
      holds = out_.either(holds, test);
    if (layout.tag != Tag::Window || what > PELEMAY_IS_EMPTY) continue;
    const Value empty = out_.equals(out_.integer_of(fields[1]), 0);
    const Value fits = what == PELEMAY_IS_EMPTY ? empty : out_.negated(empty);
    holds = out_.either(holds, out_.both(test, fits));
  }
  return holds;
}

Value Containers::is_kind(KindSet kinds, const Typed& value, const Opener& number) {
  if (kNumbers.covers(kinds)) return out_.is(kinds, number(0));
  if (kinds == kAtoms) return out_.either(out_.is(kAtoms, value), is(PELEMAY_IS_ATOM, value));
  if (!value.kinds.has(Kind::Term)) return out_.is(kinds, value);
  const auto is_just = [&](bool x) { return same_as_atom(value, out_.boolean(out_.truth(x))); };
  return out_.either(is_just(true), is_just(false));
}

Value Containers::same_as_atom(const Typed& value, const Typed& atom) {
  const Value as_term = out_.and_then(out_.is({Kind::Term}, value), [&] {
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
    return arithmetic_.compare(op, x.narrowed(kNumbers), y.narrowed(kNumbers));
  };
  return out_.choose_value(out_.both(out_.is(kNumbers, x), out_.is(kNumbers, y)), as_numbers, [&] {
    // A number comes before every other term.
    if (kNumbers.covers(a.kinds) || kNumbers.covers(b.kinds))
      return out_.truth(!equality && kNumbers.covers(a.kinds));
    const std::vector cells = {memory_.loose(a), memory_.loose(b)};
    if (op == Op::Same) return out_.equals(memory_.call(pelemay_same, cells).word, 1);
    return out_.with(op, memory_.call(pelemay_compare, cells).word, 0);
  });
}

// Without this, a variable would hold a term in a loop's first iteration and a number or a view in
// the others, and each iteration would test which.
Typed Containers::unboxed(const Typed& value, Use use) {
  if (use != Use::Any && out_.constant_of(out_.has_tag(Tag::Packed, value)) == 1)
    return bits_.view(value);
  const auto of_term = [&](const Typed& term) {
    if (use != Use::MatchesBits) return memory_.as_word_or_term(memory_.bits_of(term));
    const auto view = memory_.on_path(Memory::Path::BitsTarget, [&] { return bits_.view(term); });
    return out_.choose(memory_.term_is(PELEMAY_IS_BITSTRING, term), view,
                       memory_.on_path(Memory::Path::TermCell, term));
  };
  const Typed others = value.narrowed(kScalars | KindSet{Kind::Object, Kind::Aggregate});
  return TypeSwitch(out_, value).when({Kind::Term}, of_term).otherwise(others);
}

Typed Containers::tuple_size(const Typed& tuple) {
  const auto of_object = [&](const Typed& object) {
    const Value header = memory_.load(memory_.address_of(object), -2);
    return out_.integer_of_word(out_.with(Op::Shr, header, PELEMAY_COUNT_SHIFT));
  };
  return TypeSwitch(out_, tuple)
      .when(Tag::Tuple, [&](auto& known) { return out_.integer(out_.whole(known.layout.size)); })
      .when({Kind::Term},
            [&](auto& term) { return memory_.term_tuple_size(memory_.bits_of(term)); })
      .when({Kind::Object}, of_object)
      .choose();
}

Typed Containers::field(const Typed& tuple, Value index) {
  const Value at = out_.to_word(index);
  const std::function<Typed(const Aggregate&, size_t)> from = [&](const Aggregate& all, size_t i) {
    if (i == all.fields.size()) return Typed{};
    return out_.choose(out_.equals(at, i), all.fields[i], [&] { return from(all, i + 1); });
  };
  const auto of_object = [&](const Typed& object) {
    return memory_.from_kept(memory_.load_cell(memory_.indexed(memory_.address_of(object), at, 4)));
  };
  return TypeSwitch(out_, tuple)
      .when(Tag::Tuple, [&](const Aggregate& all) { return from(all, 0); })
      .when({Kind::Term}, [&](auto& term) { return memory_.term_field(memory_.bits_of(term), at); })
      .when({Kind::Object}, of_object)
      .choose();
}

// A tuple that is held as its fields stays so, and any other is copied.
Typed Containers::with_field(const Typed& tuple, const Typed& index, const Typed& value) {
  const Value at = out_.to_word(out_.integer_of(index));
  const auto replaced = [&](Aggregate all) {
    for (size_t i = 0; i < all.fields.size(); ++i)
      all.fields[i] = out_.choose(out_.equals(at, i), value, all.fields[i]);
    return out_.aggregate(all);
  };
  const auto copied = [&](const Typed& whole) {
    const std::vector cells = {memory_.loose(whole), memory_.plain(at), memory_.loose(value)};
    return out_.object(memory_.call(pelemay_with_field, cells).word);
  };
  return TypeSwitch(out_, tuple).when(Tag::Tuple, replaced).when(kCompounds, copied).choose();
}

Typed Containers::entry(bool found, const Typed& value) {
  return out_.aggregate(Tag::Tuple, {out_.boolean(out_.truth(found)), value});
}

Typed Containers::lookup(const Typed& map, const Typed& key) {
  const auto found = [this](const Typed& value) { return entry(true, value); };
  const Typed missing = entry(false, {});
  const auto in_object = [&](const Typed& object) {
    const Memory::Cell cell =
        memory_.call(pelemay_find, {memory_.loose(object), memory_.loose(key)});
    return out_.choose(out_.equals(cell.tag, PELEMAY_NOT_FOUND), missing,
                       [&] { return found(memory_.from_loose(cell)); });
  };
  return TypeSwitch(out_, map)
      .when(Tag::Record, [&](const Aggregate& record) { return lookup_in_record(record, key, 0); })
      .when(Tag::Range, [&](const Aggregate&) { return out_.bail_out(BailoutReason::StoredRange); })
      .when({Kind::Term},
            [&](auto& term) { return memory_.term_lookup(term, key, found, missing); })
      .when({Kind::Object}, in_object)
      .otherwise(missing);
}

Typed Containers::lookup_in_record(const Aggregate& record, const Typed& key, size_t from) {
  if (from == record.layout.keys.size()) return lookup(record.fields[0], key);
  const Typed changed = out_.only(Kind::Atom, out_.word(record.layout.keys[from]));
  return out_.choose(
      same_as_atom(key, changed), [&] { return entry(true, record.fields[from + 1]); },
      [&] { return lookup_in_record(record, key, from + 1); });
}

Typed Containers::update(const Typed& map, std::span<const Typed> changes) {
  const auto changed = [&](const Aggregate& old) {
    std::map<Wide, Typed> values;
    for (size_t i = 0; const int key : old.layout.keys) values[key] = old.fields[++i];
    for (size_t i = 0; i < changes.size(); i += 2)
      values[out_.constant_of(out_.payload(Kind::Atom, changes[i])).value()] = changes[i + 1];
    std::vector<int> keys;
    std::vector fields = {old.fields[0]};
    for (const auto& [key, value] : values) {
      keys.push_back(static_cast<int>(key));
      fields.push_back(value);
    }
    return out_.aggregate(Tag::Record, fields, keys);
  };
  const auto of_map = [&](const Typed& base) { return changed({.fields = {base}}); };
  return TypeSwitch(out_, map).when(Tag::Record, changed).when(kCompounds, of_map).choose();
}

Typed Containers::runtime_call(PelemayRuntimeCall runtime_call,
                               const std::vector<Typed>& operands) {
  const auto call = [&](const std::vector<Typed>& values) {
    std::vector<Memory::Cell> cells;
    for (const Typed& value : values) cells.push_back(memory_.loose(value));
    return memory_.call(runtime_call, cells).word;
  };
  switch (runtime_call) {
    case pelemay_length:
      return TypeSwitch(out_, operands[0])
          .when(Tag::Window, [](const Aggregate& window) { return window.fields[1]; })
          .when(Tag::Array, [this](const Aggregate& array) { return bits_.array_size(array); })
          .otherwise(
              [&] { return out_.integer_of_word(call({operands[0].narrowed(kCompounds)})); });
    case pelemay_with_field: return with_field(operands[0], operands[1], operands[2]);
    case pelemay_await_task:
    case pelemay_map_size: return out_.integer_of_word(call(operands));
    default: return out_.object(call(operands));
  }
}

}  // namespace pelemay
