// An ElixirBuilder builds the Elixir level of the IR, in which the library is defined.
#pragma once

#include "compiler/ir/builder.hpp"
#include "compiler/ir/kinds.hpp"
#include "compiler/lower/lower.hpp"
#include "support/costs.hpp"
#include "support/lazy.hpp"

namespace pelemay {

using Work = std::function<void()>;

class ElixirBuilder : public ir::Builder {
 public:
  using Value = ir::Value;
  using Op = ir::Op;

  explicit ElixirBuilder(LoweringTarget& owner) : target(owner) {}

  Value term(Op op, ir::Values operands = {}, ir::Attributes attributes = {}) {
    return make(op, ir::Type::Term, std::move(operands), attributes);
  }
  Value box(Value typed) { return term(Op::Box, {typed}); }
  Value input(int index) { return remember(term(Op::Input, {}, index), Op::Input, index); }
  Value integer(Wide n) { return remember(box(constant(ir::Type::Int, n)), Op::Const, n); }
  Value atom(int index) { return remember(term(Op::Atom, {}, index), Op::Atom, index); }
  Value boolean(bool value) { return atom(value ? kTrueAtom : kFalseAtom); }
  Value runtime_call(PelemayRuntimeCall runtime_call, ir::Values operands = {}) {
    return term(Op::RuntimeCall, std::move(operands), runtime_call);
  }

  // These functions say which literal or input a value is, if it is one.
  [[nodiscard]] std::optional<Wide> integer_of(Value v) const { return known(v, Op::Const); }
  [[nodiscard]] std::optional<Wide> atom_of(Value v) const { return known(v, Op::Atom); }
  [[nodiscard]] std::optional<Wide> input_of(Value v) const { return known(v, Op::Input); }
  [[nodiscard]] std::optional<Wide> enumerated_input(Value v) const { return known(v, Op::Items); }
  // `steps_of` bounds the length of a range that the site makes. Only literal ends bound it well.
  [[nodiscard]] std::optional<Wide> steps_of(Value items) const { return known(items, Op::Range); }

  // These tests return a Bool, and not a term.
  Value is(KindSet kinds, Value value) { return apply(Op::IsKind, {value}, kinds.bits()); }
  Value is(PelemayClass what, Value value) { return apply(Op::Is, {value}, what); }
  Value is_integer(Value value) { return is({Kind::Integer}, value); }
  Value is_boolean(Value value) { return is({Kind::Boolean}, value); }
  Value is_list(Value v) { return either(is(PELEMAY_IS_CELL, v), is(PELEMAY_IS_EMPTY, v)); }
  Value is_range(Value items) { return apply(Op::IsRange, {items}); }
  Value is_array(Value items) { return apply(Op::IsArray, {items}); }
  Value has_bits(Value view, Value count) { return apply(Op::HasBits, {view, count}); }
  Value is_tuple_of(size_t size, Value value);
  Value same(Value a, Value b) { return apply(Op::Same, {a, b}); }
  Value less(Value a, Value b) { return apply(Op::Less, {a, b}); }
  Value is_true(Value value) { return same(value, atom(kTrueAtom)); }
  Value is_truthy(Value value);
  Value is_zero(Value value) { return same(value, integer(0)); }
  Value is_negative(Value value) { return less(value, integer(0)); }
  Value is_natural(Value value) { return negated(is_negative(value)); }
  Value is_positive(Value value) { return less(integer(0), value); }
  Value has_next(Value items) { return apply(Op::HasNext, {items}); }
  Value and_then(Value test, const Lazy<Value>& next) { return choose(test, next, truth(false)); }

  Value add(Value a, Value b) { return apply(Op::Add, {a, b}); }
  Value subtract(Value a, Value b) { return apply(Op::Sub, {a, b}); }
  Value multiply(Value a, Value b) { return calculate(Op::Mul, a, b); }
  // `calculate` folds two literal integers into a literal, where it can.
  Value calculate(Op op, Value a, Value b);
  Value larger(Value a, Value b) { return choose(less(a, b), b, a); }

  Value tuple(ir::Values fields) { return term(Op::Tuple, std::move(fields)); }
  Value field(Value of, Wide index) { return term(Op::Field, {of, integer(index)}); }
  Value range(Value first, Value last, Value step);
  Value first_of(Value range) { return term(Op::RangeField, {range}, 0); }
  Value limit_of(Value range) { return term(Op::RangeField, {range}, 1); }
  Value step_of(Value range) { return term(Op::RangeField, {range}, 2); }
  Value empty_list() { return term(Op::EmptyList); }
  // `uncons` returns a list's head and tail, from which `cons` gives back that list with no copy.
  ir::Values uncons(Value list);
  Value cons(Value first, Value rest);
  Value head(Value items) { return term(Op::Head, {items}); }
  Value tail(Value items) { return term(Op::Tail, {items}); }
  Value reverse(Value list) { return runtime_call(pelemay_reverse, {list, empty_list()}); }
  // These three build a list forwards.
  Value start_list() { return term(Op::ListStart); }
  void append_to(Value list, Value element) { effect(Op::ListAppend, {list, element}); }
  Value end_list(Value list) { return term(Op::ListEnd, {list, empty_list()}); }
  Value put(Value map, Value k, Value v) { return runtime_call(pelemay_put, {map, k, v}); }
  Value has_key(Value map, Value key) { return is_true(field(term(Op::Lookup, {map, key}), 0)); }
  // `value_at` must be under a test of `has_key`, which is false for anything but a map.
  Value value_at(Value map, Value key) { return field(term(Op::Lookup, {map, key}), 1); }
  // `items` opens an enumerable as a list, a range or an array. The order of a large map depends on
  // `visitor`, which names the function that walks it, as in "Enum.map".
  Value items(Value enumerable, std::string_view visitor);
  Value view(Value bitstring);
  Value bit_size(Value bitstring) { return term(Op::BitSize, {bitstring}); }
  Value skip_bits(Value view, Value count) { return term(Op::SkipBits, {view, count}); }
  Value take_bits(Value view, Value count) { return term(Op::TakeBits, {view, count}); }

  Value choose(Value test, const Lazy<Value>& then, const Lazy<Value>& otherwise);
  void if_else(Value test, const Work& then, const Work& otherwise);
  void repeat_while(const Lazy<Value>& test, const Work& body);
  [[nodiscard]] bool is_in_a_loop() const { return loop_depth_ > 0; }

  // Use these only where plain Elixir raises. In a guard they fail the guard.
  Value raise() { return term(Op::Raise); }
  Value raise_unless(Value test, const Lazy<Value>& then);
  void raise_unless(Value test);
  // Use these for a limit of native code. They bail out, in a guard too.
  Value bail_out(BailoutReason reason) { return term(Op::BailOut, {}, reason); }
  void require(Value test, BailoutReason otherwise);
  // `require_proper` bails out unless what is left of a walk is a list, a range or an array.
  void require_proper(Value rest);
  // Code that is built `ahead` is code that Elixir may skip, so its errors have another reason.
  void run_ahead(bool ahead, const Work& work);
  [[nodiscard]] bool is_ahead() const { return ahead_; }

  Value unset_variable() { return term(Op::Variable); }
  Value flag(bool first = false) { return variable(boolean(first)); }
  Value is_set(Value flag) { return is_true(get(flag)); }
  void set_flag(Value flag, bool value = true) { set(flag, boolean(value)); }
  // `advance` moves a cursor to a part of what it held, so no new allocation escapes through it.
  void advance(Value cursor, Value to) { effect(Op::Set, {cursor, to}, ir::kHoldsNothingNewer); }
  void add_to(Value variable, Value more) { set(variable, add(get(variable), more)); }
  void increment(Value variable, int by) { add_to(variable, integer(by)); }
  void spend(costs::Nanoseconds time) { effect(Op::Spend, {}, time); }

  LoweringTarget& target;
  Growth growth;
  bool in_guard = false;
  bool collects_stream = false;  // The code is of a lazy stream that is being run to its end.

 private:
  void note_driver(Value source);
  Value remember(Value value, Op op, Wide immediate);
  [[nodiscard]] std::optional<Wide> known(Value value, Op op) const;

  std::map<std::pair<Value, Op>, Wide> known_;
  std::map<ir::Values, Value> cells_;
  int loop_depth_ = 0;
  bool ahead_ = false;
};

// While an AtLine lives, new instructions get its line. Code that is linked from another module
// has line 0, and keeps the line of the user's call.
class AtLine {
 public:
  AtLine(ir::Builder& out, int line) : out_(out), outer_(out.location()) {
    if (line > 0) out.set_line(line);
  }
  ~AtLine() { out_.set_location(outer_); }

 private:
  ir::Builder& out_;
  ir::Location outer_;
};

}  // namespace pelemay
