#include "compiler/specialise/arithmetic.hpp"

namespace pelemay {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

Value Arithmetic::compare(Op op, const Typed& a, const Typed& b) {
  return out_.branch(
      out_.both(is_number(a), is_number(b)), [&] { return Values{compare_numbers(op, a, b)}; },
      [&] { return Values{op == Op::Equal ? same(a, b) : order_kinds(op, a, b)}; })[0];
}

// Rounding an integer to a float keeps its order with other floats, except that it can make a tie.
Value Arithmetic::compare_numbers(Op op, const Typed& a, const Typed& b) {
  const auto as_floats = [&] {
    if (!(a.kinds | b.kinds).has(Kind::Float)) return Values{out_.truth(false)};
    const Value x = as_float(a);
    const Value y = as_float(b);
    const auto rounded = [&](const Typed& side, Value converted) {
      const Value size = out_.apply(Op::Abs, {converted});
      return out_.both(is_integer(side), out_.apply(Op::LessEqual, {out_.real(0x1p53), size}));
    };
    const Value inexact = out_.either(rounded(a, x), rounded(b, y));
    out_.assume(out_.negated(out_.both(inexact, out_.apply(Op::Equal, {x, y}))));
    return Values{out_.apply(op, {x, y})};
  };
  return out_.branch(
      out_.both(is_integer(a), is_integer(b)),
      [&] { return Values{out_.apply(op, {integer(a), integer(b)})}; }, as_floats)[0];
}

// At least one side is no number. Numbers come before atoms; kernels do not know atoms' names.
Value Arithmetic::order_kinds(Op op, const Typed& a, const Typed& b) {
  const Value booleans = out_.both(out_.is({Kind::Boolean}, a), out_.is({Kind::Boolean}, b));
  out_.assume(out_.either(booleans, out_.either(is_number(a), is_number(b))));

  const Value a_false = out_.negated(out_.payload(Kind::Boolean, a));
  const Value b_true = out_.payload(Kind::Boolean, b);
  const Value in_order = op == Op::Less ? out_.both(a_false, b_true) : out_.either(a_false, b_true);
  return out_.select(booleans, in_order, is_number(a));
}

Value Arithmetic::same(const Typed& a, const Typed& b) {
  Value any = out_.truth(false);
  for (const Kind kind : kScalarKinds) {
    const Value x = out_.payload(kind, a);
    const Value y = out_.payload(kind, b);
    const auto equal = [&] {
      if (kind == Kind::Float) return Values{same_floats(x, y)};
      if (kind == Kind::Boolean) return Values{out_.negated(out_.apply(Op::Xor, {x, y}))};
      return Values{out_.apply(Op::Equal, {x, y})};
    };
    const Value alike = out_.both(out_.is({kind}, a), out_.is({kind}, b));
    any = out_.either(any, out_.branch(alike, equal, [&] { return Values{out_.truth(false)}; })[0]);
  }
  return any;
}

// A VM that takes the two zeros for the same may also swap one for the other after a match.
Value Arithmetic::same_floats(Value a, Value b) {
  const Value same_bits = out_.apply(
      Op::Equal, {out_.make(Op::Bitcast, Type::I64, {a}), out_.make(Op::Bitcast, Type::I64, {b})});
  if (!vm_.zeros_are_distinct) {
    out_.assume(out_.either(same_bits, out_.negated(out_.apply(Op::Equal, {a, b}))));
  }
  return same_bits;
}

Value Arithmetic::in_range(const Typed& a, Value first, Value last, Value step) {
  const auto test = [&] {
    const Value x = integer(a);
    const auto between = [&](Value low, Value high) {
      return out_.both(out_.apply(Op::LessEqual, {low, x}), out_.apply(Op::LessEqual, {x, high}));
    };
    const Value within = out_.select(out_.apply(Op::Less, {step, whole(0)}), between(last, first),
                                     between(first, last));
    const Value offset = out_.apply(Op::Rem, {out_.apply(Op::Sub, {x, first}), step});
    return Values{out_.both(within, out_.apply(Op::Equal, {offset, whole(0)}))};
  };
  return out_.branch(is_integer(a), test, [&] { return Values{out_.truth(false)}; })[0];
}

Value Arithmetic::in_tables(const Typed& a, Value integers, Value floats, Value atoms) {
  const auto contains = [&](Value table, Value word) {
    return out_.apply(Op::Contains, {table, word});
  };
  if (!vm_.zeros_are_distinct) {
    const Value x = out_.payload(Kind::Float, a);
    out_.when(out_.both(out_.is({Kind::Float}, a), out_.apply(Op::Equal, {x, out_.real(0)})), [&] {
      const Value other_zero = out_.make(Op::Bitcast, Type::I64, {out_.apply(Op::Neg, {x})});
      out_.assume(out_.negated(contains(floats, other_zero)));
    });
  }

  const Value word = out_.word_of(a);
  Value found = out_.truth(false);
  for (const auto& [kinds, table] :
       {std::pair{KindSet{Kind::Integer}, integers}, {{Kind::Float}, floats}, {kAtoms, atoms}}) {
    found = out_.either(found, out_.both(out_.is(kinds, a), contains(table, word)));
  }
  return found;
}

}  // namespace pelemay
