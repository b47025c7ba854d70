#include "compiler/specialise/typed_builder.hpp"

#include <algorithm>
#include <utility>

namespace pelemay {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

size_t at(Kind kind) { return static_cast<size_t>(kind); }

Type payload_type(Kind kind) {
  constexpr std::array kTypes = {Type::Int, Type::F64, Type::Bool, Type::I64, Type::Ref, Type::I64};
  return kTypes[at(kind)];
}

// Counts those of the fields too, at every level.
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
    std::vector<Shape>& fields =
        shape.layouts.emplace_back(each.layout, std::vector<Shape>{}).second;
    for (const Typed& field : each.fields) fields.push_back(shape_of(field));
  }
  return shape;
}

Typed TypedBuilder::only(Kind kind, Value payload) {
  Typed parts{{kind}, {}, {}};
  parts.tests[at(kind)] = truth(true);
  parts.payloads[at(kind)] = payload;
  return parts;
}

// A value that holds another twice would double its parts at each level, so a large one keeps its
// own fields in memory.
Typed TypedBuilder::aggregate(Layout layout, std::vector<Typed> fields) {
  constexpr size_t kMostInnerFields = 256;
  if (count_fields(fields) - fields.size() > kMostInnerFields) {
    for (Typed& field : fields) {
      const Shape flat = without_fields(shape_of(field));
      const ir::Values values = flatten(flat, field);
      std::span<const Value> rest = values;
      field = unflatten(flat, rest);
    }
  }
  Typed parts{{Kind::Aggregate}};
  parts.aggregates.push_back({std::move(layout), truth(true), std::move(fields)});
  return parts;
}

Typed TypedBuilder::from_word(KindSet kinds, Value word, Value kind) {
  const auto small = [this](Wide value) { return constant(Type::I64, value); };
  Typed parts{kinds, {}, {}};
  for (const Kind each : kScalarKinds) {
    if (!kinds.has(each)) continue;
    const Value test = kinds.size() == 1 ? truth(true) : apply(Op::Equal, {kind, small(at(each))});
    Value& payload = parts.payloads[at(each)];
    parts.tests[at(each)] = test;
    switch (each) {
      case Kind::Integer:
        payload = make(Op::Convert, Type::Int, {select(test, word, small(0))});
        break;
      case Kind::Float:
        // An integer's word would read as a subnormal, which is slow to compute with.
        payload = make(Op::Bitcast, Type::F64, {select(test, word, small(0))});
        break;
      case Kind::Boolean: payload = apply(Op::Equal, {word, small(kTrueAtom)}); break;
      default: payload = word;
    }
  }
  return parts;
}

Value TypedBuilder::is(KindSet kinds, const Typed& value) {
  if (value.kinds.size() > 0 && kinds.covers(value.kinds)) return truth(true);
  Value any = truth(false);
  for (const Kind kind : kKinds) {
    if (kinds.has(kind) && value.kinds.has(kind)) any = either(any, value.tests[at(kind)]);
  }
  return any;
}

Value TypedBuilder::payload(Kind kind, const Typed& value) {
  return value.kinds.has(kind) ? value.payloads[at(kind)] : constant(payload_type(kind), 0);
}

Value TypedBuilder::word_of(const Typed& value) {
  std::optional<Value> chosen;
  for (const Kind kind : kScalarKinds) {
    if (!value.kinds.has(kind)) continue;
    Value word = payload(kind, value);
    if (kind == Kind::Integer) word = make(Op::Convert, Type::I64, {word});
    if (kind == Kind::Float) word = make(Op::Bitcast, Type::I64, {word});
    if (kind == Kind::Boolean) {
      word = select(word, constant(Type::I64, kTrueAtom), constant(Type::I64, kFalseAtom));
    }
    chosen = chosen ? select(is({kind}, value), word, *chosen) : word;
  }
  return chosen.value_or(constant(Type::I64, 0));
}

Value TypedBuilder::kind_of(const Typed& value) {
  Value chosen = constant(Type::I64, at(value.kinds.first()));
  for (const Kind kind : kScalarKinds) {
    chosen = select(is({kind}, value), constant(Type::I64, at(kind)), chosen);
  }
  return chosen;
}

Typed TypedBuilder::choose(Value test, const Lazy& then, const Lazy& otherwise) {
  if (const auto known = outcome_of(test)) return *known ? then() : otherwise();

  // What each side yields is only known once both are built.
  struct Side {
    Typed value;
    std::optional<Value> guard_ok;
    ir::Region region;
  };
  const std::optional<Value> guard_before = guard_ok_;
  const auto build = [&](bool holds, const Lazy& arm) {
    Side side;
    side.region = side_of(test, holds, [&] {
      side.value = arm();
      return ir::Values{};
    });
    side.guard_ok = std::exchange(guard_ok_, guard_before);
    return side;
  };
  Side first = build(true, then);
  Side second = build(false, otherwise);

  const Shape shape = widen(widen({}, shape_of(first.value)), shape_of(second.value));
  const auto finish = [&](Side& side) {
    open(std::move(side.region));
    ir::Values outputs = flatten(shape, side.value);
    if (side.guard_ok) outputs.push_back(*side.guard_ok);
    return close(std::move(outputs));
  };
  ir::Region then_region = finish(first);
  const ir::Values results = join(test, std::move(then_region), finish(second));

  std::span<const Value> rest = results;
  Typed merged = unflatten(shape, rest);
  if (guard_ok_) guard_ok_ = rest[0];
  return merged;
}

ir::Values TypedBuilder::flatten(const Shape& shape, const Typed& whole) {
  const Typed value = without_other_layouts(shape, whole);
  ir::Values values;
  const Value absent = truth(shape.alternatives() == 1);
  for (const Kind kind : kKinds) {
    if (!shape.kinds.has(kind)) continue;
    values.push_back(value.kinds.has(kind) && shape.alternatives() > 1 ? value.tests[at(kind)]
                                                                       : absent);
    values.push_back(payload(kind, value));
  }
  for (const auto& [layout, fields] : shape.layouts) {
    const auto own = std::ranges::find(value.aggregates, layout, &Aggregate::layout);
    const bool has = own != value.aggregates.end();
    values.push_back(has && shape.alternatives() > 1 ? own->test : absent);
    for (size_t i = 0; i < fields.size(); ++i) {
      const ir::Values inner = flatten(fields[i], has ? own->fields[i] : Typed{});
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
  Typed parts{shape.kinds};
  for (const Kind kind : kKinds) {
    if (!shape.kinds.has(kind)) continue;
    parts.tests[at(kind)] = next_test();
    parts.payloads[at(kind)] = next();
  }
  for (const auto& [layout, fields] : shape.layouts) {
    Aggregate each{layout, next_test(), {}};
    for (const Shape& field : fields) each.fields.push_back(unflatten(field, values));
    parts.aggregates.push_back(std::move(each));
  }
  return parts;
}

Typed TypedBuilder::without_other_layouts(const Shape& shape, Typed value) {
  for (const Aggregate& each : std::exchange(value.aggregates, {})) {
    if (shape.fields_of(each.layout) != nullptr) {
      value.aggregates.push_back(each);
      continue;
    }
    const bool had_object = value.kinds.has(Kind::Object);
    const Value before = payload(Kind::Object, value);
    value.payloads[at(Kind::Object)] = branch(
        each.test, [&] { return ir::Values{materialise(each)}; },
        [&] { return ir::Values{before}; })[0];
    Value& test = value.tests[at(Kind::Object)];
    test = had_object ? either(test, each.test) : each.test;
    value.kinds = value.kinds | KindSet{Kind::Object};
  }
  return value;
}

void TypedBuilder::require(Value holds) {
  if (guard_ok_) {
    guard_ok_ = both(*guard_ok_, holds);
  } else {
    check(holds, BailoutReason::Raises);
  }
}

Typed TypedBuilder::raise() {
  require(truth(false));
  return {};
}

Typed TypedBuilder::raise_unless(Value holds, const Lazy& then) {
  return choose(holds, then, [this] { return raise(); });
}

Value TypedBuilder::guard(const Lazy& test) {
  const std::optional<Value> outer = std::exchange(guard_ok_, truth(true));
  const Value passed = payload(Kind::Boolean, test());
  return both(passed, std::exchange(guard_ok_, outer).value_or(truth(true)));
}

Typed TypedBuilder::bail_out(BailoutReason reason) {
  check(truth(false), reason);
  return {};
}

}  // namespace pelemay
