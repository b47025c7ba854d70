#include "compiler/specialise/arithmetic.hpp"

#include "compiler/ir/formats.hpp"

namespace pelemay {

using namespace ir;

// -0.0 + 0 is 0.0, unless the VM leaves the 0 out. Its compiler may do that to a literal, and its
// fused instruction for a product and a sum may do it to any zero.
void Arithmetic::check_added_zero(const Typed& x, const Typed& zero, bool is_product) {
  if (!x.kinds.has(Kind::Float) || !zero.kinds.has(Kind::Integer)) return;
  const bool is_literal = zero.kinds == KindSet{Kind::Integer} && out_.constant_of(integer(zero));
  if (!is_literal && (!is_product || vm_.products_add_as_ieee)) return;
  out_.when(out_.both(is_zero(zero), is_float(x)), [&] { not_minus_zero(real(x)); });
}

Typed Arithmetic::add_sub_mul(Op op, const Typed& a, const Typed& b) {
  const auto as_floats = [&] {
    const Value result = out_.apply(op, {as_float(a), as_float(b)});
    if (op == Op::Sub && !vm_.subtraction_is_ieee)
      out_.when(is_zero(b), [&] { not_minus_zero(result); });
    return finite(result);
  };
  const auto as_integers = [&] { return out_.integer(out_.apply(op, {integer(a), integer(b)})); };
  return out_.choose(out_.both(is_integer(a), is_integer(b)), as_integers, [&] {
    if (!(a.kinds | b.kinds).has(Kind::Float)) return out_.raise();
    return out_.raise_unless(out_.both(is_number(a), is_number(b)), as_floats);
  });
}

// Division by zero needs no test of its own, because its result is not finite.
Typed Arithmetic::on_floats(const Instruction& instruction, const std::vector<Typed>& operands) {
  Value numbers = out_.truth(true);
  for (const Typed& operand : operands) numbers = out_.both(numbers, is_number(operand));
  return out_.raise_unless(numbers, [&] {
    Values floats;
    for (const Typed& operand : operands) floats.push_back(as_float(operand));
    if (instruction.op == Op::ToFloat) return out_.only(Kind::Float, floats[0]);
    const Value result = out_.apply(instruction.op, floats, instruction.immediate);
    const bool only_rounds = instruction.op == Op::Math && instruction.math() < MathFn::Sqrt;
    return only_rounds ? out_.only(Kind::Float, result) : finite(result);
  });
}

Typed Arithmetic::on_integers(Op op, const Typed& a, const Typed& b) {
  constexpr int kWidestShift = 126;
  return out_.raise_unless(out_.both(is_integer(a), is_integer(b)), [&] {
    const Value right = integer(b);
    if (op == Op::Quot || op == Op::Rem) out_.raise_unless(out_.negated(out_.equals(right, 0)));
    // A vast shift raises SystemLimitError even if its result is unused.
    if (op == Op::Shl)
      out_.check(out_.with(Op::LessEqual, right, kWidestShift), BailoutReason::HugeShift);
    return out_.integer(out_.apply(op, {integer(a), right}));
  });
}

// A float would raise only at the mask, which may be in a guard or never be reached.
Typed Arithmetic::wrapping(const Instruction& instruction, const Typed& a, const Typed& b) {
  const Op op = instruction.op;
  const Format format{static_cast<int>(instruction.immediate)};
  const auto low = [&](const Typed& operand) {
    out_.check(is_integer(operand), BailoutReason::MaskedNonInteger);
    if (instruction.has(kNaturalsOnly))
      out_.check(out_.at_most(out_.whole(0), integer(operand)), BailoutReason::MaskedNegative);
    return out_.make(Op::Wrap, Type::I64, {integer(operand)});
  };
  const Value left = op == Op::Neg ? out_.word(0) : low(a);
  const Value word = out_.apply(op == Op::Neg ? Op::Sub : op, {left, low(b)});
  const Value masked = out_.with(Op::And, word, static_cast<int64_t>(format.highest()));
  return out_.integer_of_word(masked, format.code());
}

Typed Arithmetic::change_sign(Op op, const Typed& a) {
  const auto of_integer = [&] {
    return out_.integer(op == Op::Plus ? integer(a) : out_.apply(op, {integer(a)}));
  };
  const auto of_float = [&] { return out_.only(Kind::Float, signed_float(op, real(a))); };
  return out_.choose(is_integer(a), of_integer,
                     [&] { return out_.raise_unless(is_float(a), of_float); });
}

Value Arithmetic::signed_float(Op op, Value x) {
  if (op == Op::Plus) return not_minus_zero(x);
  if (op == Op::Abs && vm_.abs_clears_sign) return out_.apply(Op::Abs, {x});
  Value result = out_.apply(Op::Neg, {x});
  if (op == Op::Abs) result = out_.select(out_.less(x, out_.real(0)), result, x);
  const bool is_known = op == Op::Neg ? vm_.negation_is_ieee : vm_.abs_keeps_sign;
  return is_known ? result : not_minus_zero(result);
}

Typed Arithmetic::to_integer(const Typed& a) {
  const auto converted = [&] { return out_.integer(out_.make(Op::Convert, Type::Int, {real(a)})); };
  return out_.raise_unless(is_float(a), converted);
}

Value Arithmetic::as_float(const Typed& number) {
  const auto converted = [&] { return out_.make(Op::Convert, Type::F64, {integer(number)}); };
  return out_.choose_value(is_integer(number), converted, real(number));
}

Typed Arithmetic::finite(Value result) {
  out_.raise_unless(out_.apply(Op::IsFinite, {result}));
  return out_.only(Kind::Float, result);
}

Value Arithmetic::not_minus_zero(Value x) {
  out_.check(out_.apply(Op::IsNotMinusZero, {x}), BailoutReason::ZeroSign);
  return x;
}

}  // namespace pelemay
