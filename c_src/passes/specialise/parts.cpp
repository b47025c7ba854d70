#include "passes/specialise/parts.hpp"

#include <utility>

namespace pelemay {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

size_t at(Kind kind) { return static_cast<size_t>(kind); }

Type payload_type(Kind kind) {
  constexpr std::array kTypes = {Type::Int, Type::F64, Type::Bool, Type::I64};
  return kTypes[at(kind)];
}

}  // namespace

Parts PartsBuilder::only(Kind kind, Value payload) {
  Parts parts{{kind}, {}, {}};
  parts.tests[at(kind)] = truth(true);
  parts.payloads[at(kind)] = payload;
  return parts;
}

Parts PartsBuilder::from_word(KindSet kinds, Value word, Value kind) {
  const auto small = [this](Wide value) { return constant(Type::I64, value); };
  Parts parts{kinds, {}, {}};
  for (const Kind each : kKinds) {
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
      case Kind::Atom: payload = word; break;
    }
  }
  return parts;
}

Value PartsBuilder::is(KindSet kinds, const Parts& value) {
  if (value.kinds.size() > 0 && kinds.covers(value.kinds)) return truth(true);
  Value any = truth(false);
  for (const Kind kind : kKinds) {
    if (kinds.has(kind) && value.kinds.has(kind)) any = either(any, value.tests[at(kind)]);
  }
  return any;
}

Value PartsBuilder::payload(Kind kind, const Parts& value) {
  return value.kinds.has(kind) ? value.payloads[at(kind)] : constant(payload_type(kind), 0);
}

Value PartsBuilder::word_of(const Parts& value) {
  std::optional<Value> chosen;
  for (const Kind kind : kKinds) {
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

Value PartsBuilder::kind_of(const Parts& value) {
  Value chosen = constant(Type::I64, at(value.kinds.first()));
  for (const Kind kind : kKinds) {
    chosen = select(is({kind}, value), constant(Type::I64, at(kind)), chosen);
  }
  return chosen;
}

Parts PartsBuilder::choose(Value test, const Lazy& then, const Lazy& otherwise) {
  if (const auto known = constant_of(test)) return *known != 0 ? then() : otherwise();

  // What each side yields is only known once both are built.
  struct Side {
    Parts value;
    std::optional<Value> guard_ok;
    ir::Region region;
  };
  const std::optional<Value> guard_before = guard_ok_;
  const auto build = [&](const Lazy& arm) {
    open();
    const Parts value = arm();
    return Side{value, std::exchange(guard_ok_, guard_before), close()};
  };
  Side first = build(then);
  Side second = build(otherwise);

  Parts merged{first.value.kinds | second.value.kinds, {}, {}};
  const auto finish = [&](Side& side) {
    ir::Values yields = flatten(merged.kinds, side.value);
    if (side.guard_ok) yields.push_back(*side.guard_ok);
    side.region.yields = std::move(yields);
    return std::move(side.region);
  };
  const ir::Values results = join(test, finish(first), finish(second));

  auto next = results.begin();
  for (const Kind kind : kKinds) {
    if (!merged.kinds.has(kind)) continue;
    merged.tests[at(kind)] = *next++;
    merged.payloads[at(kind)] = *next++;
  }
  if (guard_ok_) guard_ok_ = *next;
  return merged;
}

ir::Values PartsBuilder::flatten(KindSet kinds, const Parts& value) {
  ir::Values values;
  for (const Kind kind : kKinds) {
    if (!kinds.has(kind)) continue;
    const Value absent = truth(kinds.size() == 1);
    values.push_back(value.kinds.has(kind) ? value.tests[at(kind)] : absent);
    values.push_back(payload(kind, value));
  }
  return values;
}

void PartsBuilder::require(Value holds) {
  if (guard_ok_) {
    guard_ok_ = both(*guard_ok_, holds);
  } else {
    assume(holds);
  }
}

Parts PartsBuilder::raise() {
  require(truth(false));
  return {};
}

Parts PartsBuilder::raise_unless(Value holds, const Lazy& then) {
  return choose(holds, then, [this] { return raise(); });
}

Value PartsBuilder::guard(const Lazy& test) {
  const std::optional<Value> outer = std::exchange(guard_ok_, truth(true));
  const Value passed = payload(Kind::Boolean, test());
  return both(passed, std::exchange(guard_ok_, outer).value_or(truth(true)));
}

Parts PartsBuilder::give_up() {
  assume(truth(false));
  return {};
}

}  // namespace pelemay
