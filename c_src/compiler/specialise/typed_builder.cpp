#include "compiler/specialise/typed_builder.hpp"

#include <algorithm>
#include <utility>

namespace pelemay {
namespace {

using namespace ir;

size_t at(Kind kind) { return static_cast<size_t>(kind); }

Type payload_type(Kind kind) {
  constexpr std::array kTypes = {Type::Int, Type::F64, Type::Bool, Type::I64, Type::Ref};
  return kTypes[at(kind)];
}

// `count_fields` counts the fields of fields too, at every level.
size_t count_fields(const std::vector<Typed>& fields) {
  size_t count = fields.size();
  for (const Typed& field : fields) {
    for (const Aggregate& each : field.aggregates) count += count_fields(each.fields);
  }
  return count;
}

}  // namespace

Shape shape_of(const Typed& value) {
  Shape shape{value.kinds};
  for (const Aggregate& each : value.aggregates) {
    auto& fields = shape.layouts.emplace_back(each.layout, std::vector<Shape>{}).second;
    for (const Typed& field : each.fields) fields.push_back(shape_of(field));
  }
  return shape;
}

Value TypedBuilder::choose_value(Value test, const Lazy<Value>& then,
                                 const Lazy<Value>& otherwise) {
  return branch(test, [&] { return Values{then()}; }, [&] { return Values{otherwise()}; })[0];
}

Typed TypedBuilder::only(Kind kind, Value payload) {
  Typed typed{{kind}, {}, {}};
  typed.tests[at(kind)] = truth(true);
  typed.payloads[at(kind)] = payload;
  return typed;
}

// A value that holds another twice would double in size at each level, so a large aggregate has its
// fields materialised.
Typed TypedBuilder::aggregate(Layout::Tag tag, std::vector<Typed> fields, std::vector<int> keys) {
  constexpr size_t kMostInnerFields = 256;
  if (count_fields(fields) - fields.size() > kMostInnerFields) {
    for (Typed& field : fields) {
      const Shape flat = without_fields(shape_of(field));
      const Values values = flatten(flat, field);
      std::span<const Value> rest = values;
      field = unflatten(flat, rest);
    }
  }
  Layout layout{tag, fields.size(), std::move(keys)};
  return {{Kind::Aggregate}, {}, {}, {{std::move(layout), truth(true), std::move(fields)}}};
}

Typed TypedBuilder::from_word(KindSet kinds, Value bits, Value kind) {
  Typed typed{kinds, {}, {}};
  for (const Kind each : kScalarKinds) {
    if (!kinds.has(each)) continue;
    const Value test = typed.tests[at(each)] =
        kinds.size() == 1 ? truth(true) : equals(kind, at(each));
    Value& payload = typed.payloads[at(each)] = bits;
    // An absent number is 0. An integer's word would read as a subnormal, which is slow.
    if (kNumbers.has(each)) payload = select(test, bits, word(0));
    if (each == Kind::Integer) payload = make(Op::Convert, Type::Int, {payload});
    if (each == Kind::Float) payload = make(Op::Bitcast, Type::F64, {payload});
    if (each == Kind::Boolean) payload = equals(bits, kTrueAtom);
  }
  return typed;
}

Value TypedBuilder::is(KindSet kinds, const Typed& value) {
  if (value.kinds.size() > 0 && kinds.covers(value.kinds)) return truth(true);
  Value any = truth(false);
  for (const Kind kind : kKinds) {
    if (kinds.has(kind) && value.kinds.has(kind)) any = either(any, value.tests[at(kind)]);
  }
  return any;
}

Value TypedBuilder::has_tag(Layout::Tag tag, const Typed& value) {
  Value holds = truth(false);
  size_t count = 0;
  for (const Aggregate& each : value.aggregates) {
    if (each.layout.tag != tag) continue;
    holds = either(holds, each.test);
    ++count;
  }
  return count > 0 && count == shape_of(value).alternatives() ? truth(true) : holds;
}

Value TypedBuilder::payload(Kind kind, const Typed& value) {
  return value.kinds.has(kind) ? value.payloads[at(kind)] : constant(payload_type(kind), 0);
}

Value TypedBuilder::word_of(const Typed& value) {
  std::optional<Value> chosen;
  for (const Kind kind : kScalarKinds) {
    if (!value.kinds.has(kind)) continue;
    Value bits = payload(kind, value);
    if (kind == Kind::Integer) bits = to_word(bits);
    if (kind == Kind::Float) bits = bits_of_float(bits);
    if (kind == Kind::Boolean) bits = select(bits, word(kTrueAtom), word(kFalseAtom));
    chosen = chosen ? select(is({kind}, value), bits, *chosen) : bits;
  }
  return chosen.value_or(word(0));
}

Value TypedBuilder::kind_of(const Typed& value) {
  Value chosen = word(at(value.kinds.first()));
  for (const Kind kind : kScalarKinds) chosen = select(is({kind}, value), word(at(kind)), chosen);
  return chosen;
}

Typed TypedBuilder::choose(Value test, const Lazy<Typed>& then, const Lazy<Typed>& otherwise) {
  if (const auto known = outcome_of(test)) return *known ? then() : otherwise();

  // The shape of the result is known only once both sides are built, so their outputs come last.
  struct Side {
    Typed value;
    std::optional<Value> guard_ok;
    Region region;
  };
  const std::optional<Value> guard_before = guard_ok_;
  const auto build = [&](bool holds, const Lazy<Typed>& arm) {
    Side side;
    side.region = side_of(test, holds, [&] {
      side.value = arm();
      return Values{};
    });
    side.guard_ok = std::exchange(guard_ok_, guard_before);
    return side;
  };
  Side first = build(true, then);
  Side second = build(false, otherwise);

  const Shape shape = widen(widen({}, shape_of(first.value)), shape_of(second.value));
  const auto finish = [&](Side& side) {
    open(std::move(side.region));
    Values outputs = flatten(shape, side.value);
    if (side.guard_ok) outputs.push_back(*side.guard_ok);
    return close(std::move(outputs));
  };
  Region then_region = finish(first);
  const Values results = join(test, std::move(then_region), finish(second));

  std::span<const Value> rest = results;
  Typed merged = unflatten(shape, rest);
  if (guard_ok_) guard_ok_ = rest[0];
  return merged;
}

Values TypedBuilder::flatten(const Shape& shape, const Typed& whole) {
  const Typed value = without_other_forms(shape, whole);
  Values values;
  const Value absent = truth(shape.alternatives() == 1);
  for (const Kind kind : kKinds) {
    if (!shape.kinds.has(kind)) continue;
    values.push_back(value.kinds.has(kind) && shape.alternatives() > 1 ? value.tests[at(kind)]
                                                                       : absent);
    values.push_back(payload(kind, value));
  }
  for (const auto& [layout, fields] : shape.layouts) {
    const auto held = std::ranges::find(value.aggregates, layout, &Aggregate::layout);
    const bool has = held != value.aggregates.end();
    values.push_back(has && shape.alternatives() > 1 ? held->test : absent);
    for (size_t i = 0; i < fields.size(); ++i) {
      const Values inner = flatten(fields[i], has ? held->fields[i] : Typed{});
      values.insert(values.end(), inner.begin(), inner.end());
    }
  }
  return values;
}

Typed TypedBuilder::unflatten(const Shape& shape, std::span<const Value>& values) {
  const auto next = [&values] {
    const Value first = values[0];
    values = values.subspan(1);
    return first;
  };
  const auto next_test = [&] {
    const Value test = next();
    return shape.alternatives() == 1 ? truth(true) : test;
  };
  Typed typed{shape.kinds};
  for (const Kind kind : kKinds) {
    if (!shape.kinds.has(kind)) continue;
    typed.tests[at(kind)] = next_test();
    typed.payloads[at(kind)] = next();
  }
  for (const auto& [layout, fields] : shape.layouts) {
    Aggregate each{layout, next_test(), {}};
    for (const Shape& field : fields) each.fields.push_back(unflatten(field, values));
    typed.aggregates.push_back(std::move(each));
  }
  return typed;
}

// `without_other_forms` makes a term of an atom or an aggregate for which `shape` has no form.
Typed TypedBuilder::without_other_forms(const Shape& shape, Typed value) {
  const auto as_term = [&](Value holds, const Lazy<Value>& ref) {
    const bool had_term = value.kinds.has(Kind::Term);
    value.payloads[at(Kind::Term)] = choose_value(holds, ref, payload(Kind::Term, value));
    Value& test = value.tests[at(Kind::Term)];
    test = had_term ? either(test, holds) : holds;
    value.kinds = value.kinds | KindSet{Kind::Term};
  };
  if (value.kinds.has(Kind::Atom) && !shape.kinds.has(Kind::Atom)) {
    const Typed atom = only(Kind::Atom, payload(Kind::Atom, value));
    as_term(value.tests[at(Kind::Atom)], [&] { return stored(atom); });
  }
  for (const Aggregate& each : std::exchange(value.aggregates, {})) {
    if (shape.fields_of(each.layout) != nullptr) {
      value.aggregates.push_back(each);
    } else {
      as_term(each.test, [&] { return materialise(each); });
    }
  }
  return value;
}

void TypedBuilder::raise_unless(Value holds) {
  if (guard_ok_) {
    guard_ok_ = both(*guard_ok_, holds);
  } else {
    check(holds, reason_to_raise);
  }
}

Typed TypedBuilder::raise() {
  raise_unless(truth(false));
  return {};
}

Typed TypedBuilder::raise_unless(Value holds, const Lazy<Typed>& then) {
  return choose(holds, then, [this] { return raise(); });
}

Value TypedBuilder::guard(const Lazy<Typed>& test) {
  const std::optional<Value> outer = std::exchange(guard_ok_, truth(true));
  const Value passed = payload(Kind::Boolean, test());
  return both(passed, std::exchange(guard_ok_, outer).value_or(truth(true)));
}

Typed TypedBuilder::bail_out(BailoutReason reason) {
  check(truth(false), reason);
  return {};
}

}  // namespace pelemay
