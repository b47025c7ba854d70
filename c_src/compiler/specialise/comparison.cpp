// This file builds the comparisons and the tests of membership for numbers and atoms.
#include "compiler/specialise/arithmetic.hpp"

namespace pelemay {

using namespace ir;

Value Arithmetic::compare(Op op, const Typed& a, const Typed& b) {
  if (op == Op::Same) return same(a, b);
  return out_.choose_value(
      out_.both(is_number(a), is_number(b)), [&] { return compare_numbers(op, a, b); },
      [&] { return op == Op::Equal ? same(a, b) : order_kinds(op, a, b); });
}

// Rounding an integer to a float keeps its order with other floats, except that it can make a tie.
Value Arithmetic::compare_numbers(Op op, const Typed& a, const Typed& b) {
  const auto as_floats = [&] {
    if (!(a.kinds | b.kinds).has(Kind::Float)) return out_.truth(false);
    const Value x = as_float(a);
    const Value y = as_float(b);
    const auto rounded = [&](const Typed& side, Value converted) {
      const Value size = out_.apply(Op::Abs, {converted});
      return out_.both(is_integer(side), out_.at_most(out_.real(0x1p53), size));
    };
    const Value inexact = out_.either(rounded(a, x), rounded(b, y));
    const Value may_be_false_tie = out_.both(inexact, out_.equal(x, y));
    out_.check(out_.negated(may_be_false_tie), BailoutReason::InexactComparison);
    return out_.apply(op, {x, y});
  };
  const auto as_integers = [&] { return out_.apply(op, {integer(a), integer(b)}); };
  return out_.choose_value(out_.both(is_integer(a), is_integer(b)), as_integers, as_floats);
}

// At least one side is an atom. Numbers come before atoms, but a block does not know atoms' names.
Value Arithmetic::order_kinds(Op op, const Typed& a, const Typed& b) {
  const Value booleans = out_.both(out_.is({Kind::Boolean}, a), out_.is({Kind::Boolean}, b));
  const Value has_number = out_.either(is_number(a), is_number(b));
  out_.check(out_.either(booleans, has_number), BailoutReason::AtomOrder);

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
      if (kind == Kind::Float) return same_floats(x, y);
      return kind == Kind::Boolean ? out_.negated(out_.apply(Op::Xor, {x, y})) : out_.equal(x, y);
    };
    any = out_.either(any, out_.and_then(out_.both(out_.is({kind}, a), out_.is({kind}, b)), equal));
  }
  return any;
}

// A VM that takes the two zeros for the same may also swap one for the other after a match.
Value Arithmetic::same_floats(Value a, Value b) {
  const Value same_bits = out_.equal(out_.bits_of_float(a), out_.bits_of_float(b));
  if (!vm_.zeros_are_distinct)
    out_.check(out_.either(same_bits, out_.negated(out_.equal(a, b))), BailoutReason::ZeroSign);
  return same_bits;
}

Value Arithmetic::in_range(const Typed& a, Value first, Value last, Value step) {
  return out_.and_then(is_integer(a), [&] {
    const Value x = integer(a);
    const Value within = out_.select(out_.with(Op::Less, step, 0), out_.between(last, x, first),
                                     out_.between(first, x, last));
    const Value offset = out_.apply(Op::Rem, {out_.apply(Op::Sub, {x, first}), step});
    return out_.both(within, out_.equals(offset, 0));
  });
}

// The tables of a captured list hold bits, so a float's other zero must be looked for too.
Value Arithmetic::in_tables(const Typed& a, Value integers, Value floats, Value atoms) {
  const auto has = [&](Value table, Value word) { return out_.apply(Op::Contains, {table, word}); };
  if (!vm_.zeros_are_distinct) {
    out_.when(out_.both(is_float(a), out_.equal(real(a), out_.real(0))), [&] {
      const Value other_zero = out_.bits_of_float(out_.apply(Op::Neg, {real(a)}));
      out_.check(out_.negated(has(floats, other_zero)), BailoutReason::ZeroSign);
    });
  }

  const Value word = out_.word_of(a);
  Value found = out_.both(is_integer(a), has(integers, word));
  found = out_.either(found, out_.both(is_float(a), has(floats, word)));
  return out_.either(found, out_.both(out_.is(kAtoms, a), has(atoms, word)));
}

}  // namespace pelemay
