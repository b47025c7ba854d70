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

Value Builder::make(Op op, Type type, Values operands, Wide immediate) {
  if (op == Op::Const) return constant(type, immediate);
  if (const auto folded = fold(*this, op, type, operands, immediate)) return *folded;

  const auto negates = op == Op::Not ? std::optional(operands[0]) : std::nullopt;
  if (const auto twice = negates ? facts_[negates->id].negates : std::nullopt) return *twice;

  if (const auto test = op == Op::Select ? facts_[operands[0].id].negates : std::nullopt)
    return make(op, type, {*test, operands[2], operands[1]}, immediate);

  const bool invariant = info(op).effect == Effect::None &&
                         std::ranges::all_of(operands, [this](Value v) { return is_invariant(v); });
  Scope& scope = hoisting_ && invariant ? scopes_.front() : scopes_.back();
  const Value value = add(scope, {op, type, std::move(operands), immediate}, true);
  facts_[value.id] = {std::nullopt, invariant, negates};
  return value;
}

Value Builder::apply(Op op, Values operands, Wide immediate) {
  constexpr std::array kPredicates = {Op::IsKind,    Op::Same,       Op::Member,   Op::Less,
                                      Op::LessEqual, Op::Equal,      Op::IsFinite, Op::MayOverflow,
                                      Op::Contains,  Op::ListMember, Op::Is,       Op::IsRange,
                                      Op::HasNext,   Op::IsArray,    Op::HasBits,  Op::IsWriter,
                                      Op::IsAligned, Op::HasRoom,    Op::Overflows};
  const bool predicate = std::ranges::find(kPredicates, op) != kPredicates.end();
  const Type type = predicate ? Type::Bool : type_of(operands.back());
  return make(op, type, std::move(operands), immediate);
}

void Builder::effect(Op op, Values operands, Wide immediate) {
  if (op == Op::Spend && immediate == 0) return;
  if (op == Op::Check && constant_of(operands[0]) == 1) return;
  add(scopes_.back(), {op, Type::Bool, std::move(operands), immediate}, false);
}

Value Builder::add(Scope& scope, Key key, bool has_result) {
  const auto& [op, type, operands, immediate] = key;
  const auto found = available_.find(key);
  if (found != available_.end() && (op == Op::Const || found->second.id >= first_apart_))
    return found->second;

  const Value value = has_result ? new_value(type) : Value{};
  scope.region.body.push_back(
      {op, operands, immediate, has_result ? Values{value} : Values{}, {}, line_});
  if (info(op).effect != Effect::Ordered && info(op).effect != Effect::Reads) {
    available_.insert_or_assign(key, value);
    scope.keys.push_back(std::move(key));
  }
  return value;
}

// Inlining, fusion and specialising can each multiply code, so this bounds every pass's time.
Value Builder::new_value(Type type) {
  constexpr size_t kMostValues = 100'000;
  if (value_count() == kMostValues) refuse_size(line_);
  function_.types.push_back(type);
  facts_.emplace_back();
  return {static_cast<uint32_t>(facts_.size() - 1)};
}

std::pair<Value, Value> Builder::call(PelemayRuntimeCall runtime_call, Values operands) {
  const Values results = {new_value(Type::I64), new_value(Type::I64)};
  scopes_.back().region.body.push_back(
      {Op::RuntimeCall, std::move(operands), runtime_call, results, {}, line_});
  return {results[0], results[1]};
}

Value Builder::lasting_variable(Value constant) {
  return add(scopes_.front(), {Op::Variable, type_of(constant), {constant}, 0}, true);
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
  first_apart_ = static_cast<uint32_t>(value_count());
  open();
}

Region Builder::close_apart(Values outputs) {
  first_apart_ = 0;
  return close(std::move(outputs));
}

Values Builder::nest(Op op, Values operands, std::vector<Region> regions, Wide immediate) {
  Values results;
  for (const Value yielded : regions.back().outputs) results.push_back(new_value(type_of(yielded)));
  scopes_.back().region.body.push_back(
      {op, std::move(operands), immediate, results, std::move(regions), line_});
  return results;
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
  std::vector<Region> regions;
  regions.push_back(std::move(test));
  regions.push_back(std::move(body));
  nest(Op::Loop, {}, std::move(regions));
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

  std::vector<Region> regions;
  regions.push_back(std::move(then));
  regions.push_back(std::move(otherwise));
  auto unset = results.begin();
  for (const Value chosen : nest(Op::If, {test}, std::move(regions))) {
    unset = std::find(unset, results.end(), Value{});
    *unset = chosen;
  }
  return results;
}

Function Builder::finish(Values outputs) {
  function_.root = close(std::move(outputs));
  return std::move(function_);
}

}  // namespace pelemay::ir
