// A builder for code over Elixir values, in which the standard library is defined.
#pragma once

#include "compiler/ir/builder.hpp"
#include "compiler/ir/kinds.hpp"
#include "support/costs.hpp"

namespace pelemay {

// What lowering learns about how a site's work depends on its inputs.
struct Pace {
  std::optional<int> driver;  // the first input that it walks
  bool nests = false;         // so a short input may be much work
  bool unrelated = false;     // it may stop early, or makes its own elements
};

class Axes;
class Partitioner;
class StageOrder;

class ElixirBuilder : public ir::Builder {
 public:
  using Value = ir::Value;
  using Op = ir::Op;
  using Lazy = std::function<Value()>;
  using Work = std::function<void()>;

  Value term(Op op, ir::Values operands = {}, ir::Attributes attributes = {}) {
    return make(op, ir::Type::Term, std::move(operands), attributes);
  }
  Value box(Value typed) { return term(Op::Box, {typed}); }
  Value input(int index);
  Value integer(Wide value);
  Value atom(int index);
  Value boolean(bool value) { return atom(value ? kTrueAtom : kFalseAtom); }
  Value raise() { return term(Op::Raise); }
  Value runtime_call(PelemayRuntimeCall runtime_call, ir::Values operands) {
    return term(Op::RuntimeCall, std::move(operands), runtime_call);
  }

  // What a value is, if it is a literal or an input itself.
  [[nodiscard]] std::optional<Wide> integer_of(Value value) const {
    return origin(value, Op::Const);
  }
  [[nodiscard]] std::optional<Wide> atom_of(Value value) const { return origin(value, Op::Atom); }
  [[nodiscard]] std::optional<Wide> input_of(Value value) const { return origin(value, Op::Input); }
  [[nodiscard]] std::optional<Wide> enumerated_input(Value items) const {
    return origin(items, Op::Items);
  }
  // The most steps of a range that the site makes, which is kAnySteps unless it has only literals.
  [[nodiscard]] std::optional<Wide> steps_of(Value items) const { return origin(items, Op::Range); }
  static constexpr Wide kAnySteps = INT64_MAX;

  // These give a Bool.
  Value is(KindSet kinds, Value value) { return apply(Op::IsKind, {value}, kinds.bits()); }
  Value is(PelemayClass what, Value value) { return apply(Op::Is, {value}, what); }
  Value is_integer(Value value) { return is({Kind::Integer}, value); }
  Value is_list(Value v) { return either(is(PELEMAY_IS_CELL, v), is(PELEMAY_IS_EMPTY, v)); }
  Value is_range(Value items) { return apply(Op::IsRange, {items}); }
  Value is_array(Value items) { return apply(Op::IsArray, {items}); }
  // Of what is left of a walk: whether it is no improper tail.
  Value is_items(Value v) { return either(is_list(v), either(is_range(v), is_array(v))); }
  Value has_bits(Value view, Value count) { return apply(Op::HasBits, {view, count}); }
  Value is_tuple_of(size_t size, Value value);
  Value same(Value a, Value b) { return apply(Op::Same, {a, b}); }
  Value less(Value a, Value b) { return apply(Op::Less, {a, b}); }
  Value is_true(Value value) { return same(value, atom(kTrueAtom)); }
  Value is_truthy(Value value);
  Value is_zero(Value value) { return same(value, integer(0)); }
  Value is_negative(Value value) { return less(value, integer(0)); }
  Value is_positive(Value value) { return less(integer(0), value); }
  Value has_next(Value items) { return apply(Op::HasNext, {items}); }
  Value and_then(Value test, const Lazy& next) {
    return choose(test, next, [&] { return truth(false); });
  }

  Value add(Value a, Value b) { return apply(Op::Add, {a, b}); }
  Value subtract(Value a, Value b) { return apply(Op::Sub, {a, b}); }
  Value multiply(Value a, Value b) { return calculate(Op::Mul, a, b); }
  // Of two literal integers it gives a literal, where it can.
  Value calculate(Op op, Value a, Value b);
  Value larger(Value a, Value b) { return pick(less(a, b), b, a); }

  Value tuple(ir::Values fields) { return term(Op::Tuple, std::move(fields)); }
  Value field(Value of, Wide index) { return term(Op::Field, {of, integer(index)}); }
  Value range(Value first, Value last, Value step);
  Value first_of(Value range) { return term(Op::RangeField, {range}, 0); }
  Value limit_of(Value range) { return term(Op::RangeField, {range}, 1); }
  Value step_of(Value range) { return term(Op::RangeField, {range}, 2); }
  Value empty_list() { return term(Op::EmptyList); }
  Value cons(Value first, Value rest);
  // The head and the tail of a list that is not empty. `cons` makes them that list again.
  ir::Values parts_of_cell(Value list);
  Value head(Value items) { return term(Op::Head, {items}); }
  Value tail(Value items) { return term(Op::Tail, {items}); }
  // The value of `key` goes to `found`. Anything that is not a map has no key.
  Value lookup(Value map, Value key, const std::function<Value(Value)>& found, const Lazy& missing);
  Value fetch(Value map, Value key);
  // An enumerable as a list, a range or an array. `visitor` is the function that walks it, as in
  // "Enum.map".
  Value items(Value enumerable, std::string_view visitor);
  Value view(Value bitstring);
  Value bit_size(Value bitstring) { return term(Op::BitSize, {bitstring}); }
  Value skip_bits(Value view, Value count) { return term(Op::SkipBits, {view, count}); }
  Value take_bits(Value view, Value count) { return term(Op::TakeBits, {view, count}); }

  Value choose(Value test, const Lazy& then, const Lazy& otherwise);
  Value pick(Value test, Value then, Value otherwise);
  Value raise_unless(Value test, const Lazy& then);
  // Hands the call back unless `test` holds. It does so in a guard too, where `raise_unless` would
  // only fail the guard, so the test may be stricter than Elixir's.
  void require(Value test, BailoutReason otherwise = BailoutReason::Unsupported);
  void either_way(Value test, const Work& then, const Work& otherwise);
  void repeat_while(const Lazy& test, const Work& body);
  [[nodiscard]] bool is_in_a_loop() const { return loop_depth_ > 0; }
  // As `when`, for the later stages of an element that a filter has let through.
  void if_passed(Value passes, const Work& then) {
    when(axes != nullptr || for_blocks ? passes : apply(Op::Filter, {passes}), then);
  }

  Value unset_variable() { return term(Op::Variable); }
  // For a variable, so that a number is not read out of its term again in each iteration.
  Value unboxed(Value value) { return axes != nullptr ? value : term(Op::Unbox, {value}); }
  // Moves a cursor on, to a part of what it held.
  void advance(Value variable, Value to) {
    effect(Op::Set, {variable, to}, ir::kHoldsNothingNewer);
  }
  void increment(Value variable, int by) { set(variable, add(get(variable), integer(by))); }
  void spend(costs::Nanoseconds time) { effect(Op::Spend, {}, time); }

  // Whether this is the code of a block kernel, which has operations of its own.
  bool for_blocks = false;
  // Set if this is a program, whose stages must keep the order of Elixir's errors.
  StageOrder* order = nullptr;
  // Set if this is the program for many threads.
  Partitioner* partitioner = nullptr;
  // Set if this is the kernel for a device.
  Axes* axes = nullptr;
  Pace pace;
  // Whether this code runs for elements of a stream that Elixir may never ask for.
  bool runs_ahead = false;

 private:
  void note_driver(Value source);
  Value remember(Value value, Op op, Wide immediate);
  [[nodiscard]] std::optional<Wide> origin(Value value, Op op) const;

  std::map<Value, std::pair<Op, Wide>> origins_;
  std::map<ir::Values, Value> cells_;
  int loop_depth_ = 0;
};

}  // namespace pelemay
