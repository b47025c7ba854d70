#include "compiler/lower/elixir_builder.hpp"

#include <algorithm>

#include "compiler/ir/runtime_calls.hpp"

namespace pelemay {

using ir::Value;
using ir::Values;

Value ElixirBuilder::input(int index) {
  return remember(term(Op::Input, {}, index), Op::Input, index);
}
Value ElixirBuilder::atom(int index) {
  return remember(term(Op::Atom, {}, index), Op::Atom, index);
}

Value ElixirBuilder::integer(Wide value) {
  return remember(box(constant(ir::Type::Int, value)), Op::Const, value);
}

Value ElixirBuilder::remember(Value value, Op op, Wide immediate) {
  origins_[value] = {op, immediate};
  return value;
}

std::optional<Wide> ElixirBuilder::origin(Value value, Op op) const {
  const auto found = origins_.find(value);
  if (found == origins_.end() || found->second.first != op) return std::nullopt;
  return found->second.second;
}

Value ElixirBuilder::is_tuple_of(size_t size, Value value) {
  return and_then(is(PELEMAY_IS_TUPLE, value),
                  [&] { return same(term(Op::TupleSize, {value}), integer(size)); });
}

Value ElixirBuilder::is_truthy(Value value) {
  return negated(either(same(value, atom(kFalseAtom)), same(value, atom(kNilAtom))));
}

Value ElixirBuilder::range(Value first, Value last, Value step) {
  const auto small = [this](Value end) {
    const auto literal = integer_of(end);
    return literal > INT32_MIN && literal < INT32_MAX ? literal : std::nullopt;
  };
  const auto from = small(first);
  const auto to = small(last);
  const Wide steps = from && to ? std::max(*to - *from, *from - *to) + 1 : kAnySteps;
  return remember(term(Op::Range, {first, last, step}), Op::Range, steps);
}

Values ElixirBuilder::parts_of_cell(Value list) {
  Values parts = {head(list), tail(list)};
  cells_[parts] = list;
  return parts;
}

Value ElixirBuilder::cons(Value first, Value rest) {
  const auto whole = cells_.find({first, rest});
  return whole != cells_.end() ? whole->second : term(Op::Cons, {first, rest});
}

Value ElixirBuilder::lookup(Value map, Value key, const std::function<Value(Value)>& found,
                            const Lazy& missing) {
  const Value entry = term(Op::Lookup, {map, key});
  return choose(is_true(field(entry, 0)), [&] { return found(field(entry, 1)); }, missing);
}

Value ElixirBuilder::fetch(Value map, Value key) {
  return lookup(map, key, std::identity{}, [this] { return raise(); });
}

Value ElixirBuilder::calculate(Op op, Value a, Value b) {
  const auto x = integer_of(a);
  const auto y = integer_of(b);
  const auto folded = x && y
                          ? ir::fold(*this, op, ir::Type::Int,
                                     {constant(ir::Type::Int, *x), constant(ir::Type::Int, *y)}, 0)
                          : std::nullopt;
  const auto result = folded ? constant_of(*folded) : std::nullopt;
  return result ? integer(*result) : apply(op, {a, b});
}

void ElixirBuilder::note_driver(Value source) {
  const auto index = input_of(source);
  if (index && loop_depth_ == 0 && !pace.driver) pace.driver = static_cast<int>(*index);
}

Value ElixirBuilder::view(Value bitstring) {
  note_driver(bitstring);
  return term(Op::View, {bitstring});
}

Value ElixirBuilder::items(Value enumerable, std::string_view visitor) {
  note_driver(enumerable);
  if (visitor.starts_with("Stream")) visitor = "Stream";
  const auto* known = std::ranges::find(ir::kMapVisitors, visitor);
  const Value items = term(Op::Items, {enumerable},
                           known == ir::kMapVisitors.end() ? 0 : known - ir::kMapVisitors.begin());
  if (const auto steps = steps_of(enumerable)) return remember(items, Op::Range, *steps);
  const auto input = input_of(enumerable);
  return input ? remember(items, Op::Items, *input) : items;
}

Value ElixirBuilder::choose(Value test, const Lazy& then, const Lazy& otherwise) {
  return branch(test, [&] { return Values{then()}; }, [&] { return Values{otherwise()}; })[0];
}

Value ElixirBuilder::pick(Value test, Value then, Value otherwise) {
  return choose(test, [=] { return then; }, [=] { return otherwise; });
}

Value ElixirBuilder::raise_unless(Value test, const Lazy& then) {
  return choose(test, then, [this] { return raise(); });
}

void ElixirBuilder::require(Value test, BailoutReason otherwise) {
  either_way(test, [] {}, [&] { term(Op::BailOut, {}, otherwise); });
}

void ElixirBuilder::either_way(Value test, const Work& then, const Work& otherwise) {
  const auto arm = [](const Work& work) {
    return [&work] {
      work();
      return Values{};
    };
  };
  branch(test, arm(then), arm(otherwise));
}

void ElixirBuilder::repeat_while(const Lazy& test, const Work& body) {
  pace.nests |= loop_depth_++ > 0;
  open();
  ir::Region head = close({test()});
  open();
  spend(costs::kIteration);
  body();
  loop(std::move(head), close());
  --loop_depth_;
}

}  // namespace pelemay
