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

  for (const auto& [layout, test, fields] : value.aggregates) {
    const bool is_map =
        layout.tag == Tag::Range || layout.tag == Tag::Record || layout.tag == Tag::Map;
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
    const Values terms = {memory_.stored(a), memory_.stored(b)};
    if (op == Op::Same) return out_.equals(memory_.call(pelemay_same, terms).first, 1);
    return out_.with(op, memory_.call(pelemay_compare, terms).first, 0);
  });
}

// Without this, a variable would hold a term in a loop's first iteration and a number or a view in
// the others, and each iteration would test which.
Typed Containers::unboxed(const Typed& value, Use use) {
  if (use != Use::Any && out_.constant_of(out_.has_tag(Tag::Packed, value)) == 1)
    return bits_.view(value);
  const auto of_term = [&](const Typed& term) {
    if (use != Use::MatchesBits) return memory_.as_word_or_term(term);
    const auto view = memory_.on_path(Memory::Path::BitsTarget, [&] { return bits_.view(term); });
    return out_.choose(memory_.term_is(PELEMAY_IS_BITSTRING, term), view,
                       memory_.on_path(Memory::Path::OtherTerm, term));
  };
  // An atom that the profiling kernel holds apart may be a term in a specialised one.
  const auto of_atom = [&](const Typed& atom) {
    return memory_.on_path(Memory::Path::OtherTerm, atom)();
  };
  const Typed others = value.narrowed(kScalars | KindSet{Kind::Aggregate});
  TypeSwitch forms(out_, value);
  if (value.kinds.has(Kind::Term)) forms.when({Kind::Term}, of_term).when({Kind::Atom}, of_atom);
  return forms.otherwise(others);
}

Typed Containers::tuple_size(const Typed& tuple) {
  return TypeSwitch(out_, tuple)
      .when(Tag::Tuple, [&](auto& known) { return out_.integer(out_.whole(known.layout.size)); })
      .when({Kind::Term}, [&](auto& term) { return memory_.term_tuple_size(term); })
      .choose();
}

Typed Containers::field(const Typed& tuple, Value index) {
  const Value at = out_.to_word(index);
  const std::function<Typed(const Aggregate&, size_t)> from = [&](const Aggregate& all, size_t i) {
    if (i == all.fields.size()) return Typed{};
    return out_.choose(out_.equals(at, i), all.fields[i], [&] { return from(all, i + 1); });
  };
  return TypeSwitch(out_, tuple)
      .when(Tag::Tuple, [&](const Aggregate& all) { return from(all, 0); })
      .when({Kind::Term}, [&](auto& term) { return memory_.term_field(term, at); })
      .choose();
}

// A tuple that is held as its fields stays so, and any other is copied.
Typed Containers::with_field(const Typed& tuple, const Typed& index, const Typed& value) {
  const Value at = out_.to_word(out_.integer_of(memory_.opened(index)));
  const auto replaced = [&](Aggregate all) {
    for (size_t i = 0; i < all.fields.size(); ++i)
      all.fields[i] = out_.choose(out_.equals(at, i), value, all.fields[i]);
    return out_.aggregate(all);
  };
  const auto copied = [&](const Typed& term) {
    const Values operands = {out_.payload(Kind::Term, term), at, memory_.stored(value)};
    return out_.term(memory_.call_for_term(pelemay_with_field, operands).first);
  };
  return TypeSwitch(out_, tuple).when(Tag::Tuple, replaced).when({Kind::Term}, copied).choose();
}

Typed Containers::entry(bool found, const Typed& value) {
  return out_.aggregate(Tag::Tuple, {out_.boolean(out_.truth(found)), value});
}

Typed Containers::lookup(const Typed& map, const Typed& key) {
  const Typed missing = entry(false, {});
  const auto answer = [&](Value ref, const Lazy<Typed>& otherwise) {
    const Typed value = out_.term(ref);
    return out_.choose(out_.equals(memory_.bits_of(value), 0), otherwise,
                       [&] { return entry(true, value); });
  };
  const auto in_term = [&](const Typed& term) {
    return answer(memory_.term_lookup(term, key),
                  memory_.on_path(Memory::Path::MissingKey, missing));
  };
  const auto in_map = [&](const Aggregate& held) {
    Values operands = holder_and_state(out_.aggregate(held));
    operands.push_back(memory_.stored(key));
    return answer(memory_.call_for_term(pelemay_find, operands).first, missing);
  };
  return TypeSwitch(out_, map)
      .when(Tag::Record, [&](const Aggregate& record) { return lookup_in_record(record, key, 0); })
      .when(Tag::Range, [&](auto& range) { return in_term(out_.term(out_.materialise(range))); })
      .when(Tag::Map, in_map)
      .when({Kind::Term}, in_term)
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
  const auto of_term = [&](const Typed& base) { return changed({.fields = {base}}); };
  const auto of_map = [&](const Aggregate& held) {
    Typed result = out_.aggregate(held);
    for (size_t i = 0; i < changes.size(); i += 2)
      result = runtime_call(pelemay_put, {result, changes[i], changes[i + 1]});
    return result;
  };
  return TypeSwitch(out_, map)
      .when(Tag::Record, changed)
      .when(Tag::Map, of_map)
      .when(Tag::Range, [&](auto& range) { return of_term(out_.term(out_.materialise(range))); })
      .when({Kind::Term}, of_term)
      .choose();
}

// The runtime call raises if the value is no map.
Values Containers::holder_and_state(const Typed& map) {
  Typed others = map;
  std::erase_if(others.aggregates, [](auto& each) { return each.layout.tag == Tag::Map; });
  const auto plain = [&] { return Values{memory_.stored(others), out_.word(PELEMAY_PLAIN_MAP)}; };
  for (const auto& [layout, test, fields] : map.aggregates) {
    if (layout.tag != Tag::Map) continue;
    Values held = {out_.payload(Kind::Term, fields[0]), out_.payload(Kind::Atom, fields[1])};
    return out_.branch(out_.has_tag(Tag::Map, map), [&] { return held; }, plain);
  }
  return plain();
}

Typed Containers::map_from(PelemayRuntimeCall runtime_call, Values operands) {
  const auto [holder, state] = memory_.call_for_term(runtime_call, std::move(operands));
  return out_.aggregate(Tag::Map, {out_.term(holder), out_.raw(state)});
}

Typed Containers::runtime_call(PelemayRuntimeCall runtime_call,
                               const std::vector<Typed>& operands) {
  const auto with_terms = [&](Values first, size_t from) {
    for (const Typed& each : std::span(operands).subspan(from))
      first.push_back(memory_.stored(each));
    return first;
  };
  const auto number = [&](const Values& words) {
    return out_.integer_of_word(memory_.call(runtime_call, words).first, Format{56}.code());
  };
  switch (runtime_call) {
    case pelemay_length:
      return TypeSwitch(out_, operands[0])
          .when(Tag::Window, [](const Aggregate& window) { return window.fields[1]; })
          .when(Tag::Array, [this](const Aggregate& array) { return bits_.array_size(array); })
          .when({Kind::Term}, [&](auto& list) { return number({out_.payload(Kind::Term, list)}); })
          .otherwise([this] { return out_.bail_out(BailoutReason::NotAList); });
    case pelemay_with_field: return with_field(operands[0], operands[1], operands[2]);
    case pelemay_await_task: return number({});
    case pelemay_map_size: return number(holder_and_state(operands[0]));
    case pelemay_new_map: return map_from(runtime_call, {});
    case pelemay_put:
    case pelemay_count_key:
    case pelemay_add_to_group:
    case pelemay_end_groups:
      return map_from(runtime_call, with_terms(holder_and_state(operands[0]), 1));
    default: return out_.term(memory_.call_for_term(runtime_call, with_terms({}, 0)).first);
  }
}

}  // namespace pelemay
