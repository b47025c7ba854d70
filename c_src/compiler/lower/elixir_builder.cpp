#include "compiler/lower/elixir_builder.hpp"

#include <algorithm>

#include "compiler/ir/runtime_calls.hpp"

namespace pelemay {

using namespace ir;

Value ElixirBuilder::remember(Value value, Op op, Wide immediate) {
  known_[{value, op}] = immediate;
  return value;
}

std::optional<Wide> ElixirBuilder::known(Value value, Op op) const {
  const auto found = known_.find({value, op});
  return found == known_.end() ? std::nullopt : std::optional(found->second);
}

Value ElixirBuilder::is_tuple_of(size_t size, Value value) {
  return and_then(is(PELEMAY_IS_TUPLE, value),
                  [&] { return same(term(Op::TupleSize, {value}), integer(size)); });
}

Value ElixirBuilder::is_truthy(Value value) {
  return negated(either(same(value, atom(kFalseAtom)), same(value, atom(kNilAtom))));
}

Value ElixirBuilder::range(Value first, Value last, Value step) {
  const Wide from = integer_of(first).value_or(INT64_MAX);
  const Wide to = integer_of(last).value_or(INT64_MAX);
  const bool is_small = std::max(magnitude(from), magnitude(to)) < INT32_MAX;
  const Wide steps = is_small ? std::max(to - from, from - to) + 1 : INT64_MAX;
  return remember(term(Op::Range, {first, last, step}), Op::Range, steps);
}

Values ElixirBuilder::uncons(Value list) {
  Values parts = {head(list), tail(list)};
  cells_[parts] = list;
  return parts;
}

Value ElixirBuilder::cons(Value first, Value rest) {
  const auto whole = cells_.find({first, rest});
  return whole != cells_.end() ? whole->second : term(Op::Cons, {first, rest});
}

Value ElixirBuilder::calculate(Op op, Value a, Value b) {
  const auto x = integer_of(a);
  const auto y = integer_of(b);
  if (!x || !y) return apply(op, {a, b});
  const Values operands = {constant(Type::Int, *x), constant(Type::Int, *y)};
  const auto folded = fold(*this, op, Type::Int, operands, 0);
  const auto result = folded ? constant_of(*folded) : std::nullopt;
  return result ? integer(*result) : apply(op, {a, b});
}

void ElixirBuilder::note_driver(Value source) {
  const auto index = input_of(source);
  if (index && loop_depth_ == 0 && !growth.driver) growth.driver = static_cast<int>(*index);
}

Value ElixirBuilder::view(Value bitstring) {
  note_driver(bitstring);
  return term(Op::View, {bitstring});
}

Value ElixirBuilder::items(Value enumerable, std::string_view visitor) {
  note_driver(enumerable);
  const auto* found =
      std::ranges::find(kMapVisitors, visitor.starts_with("Stream") ? "Stream" : visitor);
  const Value items =
      term(Op::Items, {enumerable}, found == kMapVisitors.end() ? 0 : found - kMapVisitors.begin());
  if (const auto steps = steps_of(enumerable)) return remember(items, Op::Range, *steps);
  const auto input = input_of(enumerable);
  return input ? remember(items, Op::Items, *input) : items;
}

Value ElixirBuilder::choose(Value test, const Lazy<Value>& then, const Lazy<Value>& otherwise) {
  return branch(test, [&] { return Values{then()}; }, [&] { return Values{otherwise()}; })[0];
}

void ElixirBuilder::if_else(Value test, const Work& then, const Work& otherwise) {
  branch(test, [&] { return then(), Values{}; }, [&] { return otherwise(), Values{}; });
}

Value ElixirBuilder::raise_unless(Value test, const Lazy<Value>& then) {
  return choose(test, then, [this] { return raise(); });
}

void ElixirBuilder::raise_unless(Value test) {
  if_else(test, [] {}, [this] { raise(); });
}

void ElixirBuilder::require(Value test, BailoutReason otherwise) {
  if_else(test, [] {}, [&] { bail_out(otherwise); });
}

void ElixirBuilder::require_proper(Value rest) {
  require(either(is_list(rest), either(is_range(rest), is_array(rest))), BailoutReason::NotAList);
}

void ElixirBuilder::run_ahead(bool ahead, const Work& work) {
  if (ahead == ahead_) return work();
  effect(Op::RunAhead, {}, ahead_ = ahead);
  work();
  effect(Op::RunAhead, {}, ahead_ = !ahead);
}

// The test must not set a variable from outside it, because a Loop's test carries no values.
void ElixirBuilder::repeat_while(const Lazy<Value>& test, const Work& body) {
  growth.nests |= loop_depth_++ > 0;
  open();
  Region head = close({test()});
  open();
  spend(costs::kIteration);
  body();
  loop(std::move(head), close());
  --loop_depth_;
}

}  // namespace pelemay
