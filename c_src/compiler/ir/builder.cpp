#include "compiler/ir/builder.hpp"

#include <algorithm>
#include <utility>

#include "compiler/refusals.hpp"

namespace pelemay::ir {

Value Builder::constant(Type type, Wide immediate) {
  const Value value = add(scopes_.front(), {Op::Const, type, {}, immediate}, true);
  facts_[value.id] = {immediate, true};
  return value;
}

Value Builder::make(Op op, Type type, Values operands, Attributes attributes) {
  if (op == Op::Const) return constant(type, attributes.immediate);
  if (const auto folded = fold(*this, op, type, operands, attributes.immediate)) return *folded;

  const auto negates = op == Op::Not ? std::optional(operands[0]) : std::nullopt;
  if (const auto twice = negates ? facts_[negates->id].negates : std::nullopt) return *twice;

  if (const auto test = op == Op::Select ? facts_[operands[0].id].negates : std::nullopt)
    return make(op, type, {*test, operands[2], operands[1]}, attributes);

  const bool invariant = info(op).is_pure() &&
                         std::ranges::all_of(operands, [this](Value v) { return is_invariant(v); });
  Scope& scope = hoisting_ && invariant ? scopes_.front() : scopes_.back();
  const Value value = add(scope, {op, type, std::move(operands), attributes}, true);
  facts_[value.id] = {std::nullopt, invariant, negates};
  return value;
}

Value Builder::apply(Op op, Values operands, Attributes attributes) {
  const Type type = info(op).types.ends_with("bool") ? Type::Bool : type_of(operands.back());
  return make(op, type, std::move(operands), attributes);
}

void Builder::effect(Op op, Values operands, Attributes attributes) {
  if (op == Op::Spend && attributes.immediate == 0) return;
  if (op == Op::Check && constant_of(operands[0]) == 1) return;
  add(scopes_.back(), {op, Type::Bool, std::move(operands), attributes}, false);
}

Value Builder::add(Scope& scope, Key key, bool has_result) {
  auto& [op, type, operands, attributes] = key;
  // A check that has passed cannot fail for another reason, so its key leaves the reason out.
  const Attributes own = op == Op::Check ? std::exchange(attributes, {}) : attributes;
  const auto found = available_.find(key);
  if (found != available_.end() && (op == Op::Const || found->second.id >= first_apart_))
    return found->second;

  const Value value = has_result ? new_value(type) : Value{};
  scope.region.body.push_back({.op = op,
                               .operands = operands,
                               .immediate = own.immediate,
                               .flags = own.flags,
                               .results = has_result ? Values{value} : Values{},
                               .location = location_});
  if (info(op).effect != Effect::Ordered && info(op).effect != Effect::Reads) {
    available_.insert_or_assign(key, value);
    scope.keys.push_back(std::move(key));
  }
  return value;
}

Values Builder::append(Instruction instruction, const std::vector<Type>& results) {
  for (const Type type : results) instruction.results.push_back(new_value(type));
  instruction.location = location_;
  return scopes_.back().region.body.emplace_back(std::move(instruction)).results;
}

// Inlining, fusion and specialising can each multiply code, so this bounds every pass's time.
Value Builder::new_value(Type type) {
  constexpr size_t kMostValues = 150'000;
  if (facts_.size() == kMostValues) refuse_size(location_.line);
  function_.types.push_back(type);
  facts_.emplace_back();
  return {static_cast<uint32_t>(facts_.size() - 1)};
}

std::vector<Type> Builder::types_of(const Values& values) const {
  std::vector<Type> types;
  for (const Value value : values) types.push_back(type_of(value));
  return types;
}

std::pair<Value, Value> Builder::call(PelemayRuntimeCall runtime_call, Values operands,
                                      Type first) {
  const Values pair =
      append({Op::RuntimeCall, std::move(operands), runtime_call}, {first, Type::I64});
  return {pair[0], pair[1]};
}

Value Builder::lasting_variable(Value constant) {
  return add(scopes_.front(), {Op::Variable, type_of(constant), {constant}, {}}, true);
}

void Builder::open(Region region) { scopes_.push_back({std::move(region), {}}); }

Region Builder::close(Values outputs) {
  Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  for (const Key& key : scope.keys) available_.erase(key);
  scope.region.outputs = std::move(outputs);
  return std::move(scope.region);
}

void Builder::open_apart() {
  first_apart_ = static_cast<uint32_t>(facts_.size());
  open();
}

Region Builder::close_apart(Values outputs) {
  first_apart_ = 0;
  return close(std::move(outputs));
}

Values Builder::nest(Op op, Values operands, Region region, Attributes attributes) {
  Instruction owner{op, std::move(operands), attributes.immediate, attributes.flags};
  const std::vector<Type> types = types_of(owner.regions.emplace_back(std::move(region)).outputs);
  return append(std::move(owner), types);
}

std::optional<bool> Builder::outcome_of(Value test) const {
  if (const auto known = constant_of(test)) return *known != 0;
  const std::optional<Value> negated = facts_[test.id].negates;
  const auto taken = taken_.find(negated.value_or(test));
  return taken == taken_.end() ? std::nullopt : std::optional(taken->second != negated.has_value());
}

Region Builder::side_of(Value test, bool holds, const Arm& arm) {
  const std::optional<Value> negated = facts_[test.id].negates;
  taken_[negated.value_or(test)] = holds != negated.has_value();
  open();
  Region region = close(arm());
  taken_.erase(negated.value_or(test));
  return region;
}

Values Builder::branch(Value test, const Arm& then, const Arm& otherwise) {
  if (const auto known = outcome_of(test)) return *known ? then() : otherwise();
  Region then_region = side_of(test, true, then);
  return join(test, std::move(then_region), side_of(test, false, otherwise));
}

void Builder::when(Value test, const std::function<void()>& then) {
  const auto arm = [&then] {
    then();
    return Values{};
  };
  branch(test, arm, [] { return Values{}; });
}

void Builder::loop(Region test, Region body) {
  Instruction loop{Op::Loop};
  loop.regions.push_back(std::move(test));
  loop.regions.push_back(std::move(body));
  append(std::move(loop), {});
}

Values Builder::loop(Values initial, const Body& test, const Body& body) {
  return carry(Op::Loop, std::move(initial), {test, body});
}

Values Builder::carry(Op op, Values initial, const std::vector<Body>& bodies) {
  const std::vector<Type> types = types_of(initial);
  const Location start = location_;
  Instruction owner{op, std::move(initial)};
  for (const Type type : types) owner.parameters.push_back(parameter(type));
  for (const Body& body : bodies) {
    open();
    owner.regions.push_back(close(body(owner.parameters)));
  }
  location_ = start;
  return append(std::move(owner), types);
}

Values Builder::join(Value test, Region then, Region otherwise) {
  const bool no_work = then.body.empty() && otherwise.body.empty();
  const Values then_outputs = std::exchange(then.outputs, {});
  const Values else_outputs = std::exchange(otherwise.outputs, {});

  // What exists before the If needs no If to choose it.
  Values results(then_outputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const Value a = then_outputs[i];
    const Value b = else_outputs.at(i);
    if (a == b) {
      results[i] = a;
    } else if (type_of(a) != Type::Term && (no_work || (constant_of(a) && constant_of(b)))) {
      results[i] = select(test, a, b);
    } else {
      then.outputs.push_back(a);
      otherwise.outputs.push_back(b);
    }
  }
  if (no_work && then.outputs.empty()) return results;

  const std::vector<Type> types = types_of(then.outputs);
  Instruction choice{Op::If, {test}};
  choice.regions.push_back(std::move(then));
  choice.regions.push_back(std::move(otherwise));
  auto unset = results.begin();
  for (const Value chosen : append(std::move(choice), types)) {
    unset = std::find(unset, results.end(), Value{});
    *unset = chosen;
  }
  return results;
}

Function Builder::finish(Level level, Values outputs) {
  function_.level = level;
  function_.root = close(std::move(outputs));
  return std::move(function_);
}

}  // namespace pelemay::ir
