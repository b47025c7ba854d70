// Float.round/2, Float.floor/2 and Float.ceil/2. Elixir rounds the float's exact value with big
// integers and takes the float nearest to the decimal. Here a fused multiply-add recovers what
// the scaling lost, and one division of two exact numbers gives that nearest float.
#include "compiler/specialise/arithmetic.hpp"

namespace pelemay {

using ir::MathFn;
using ir::Op;
using ir::Value;
using ir::Values;

Typed Arithmetic::round_decimal(MathFn direction, const Typed& a, const Typed& places) {
  constexpr int kMostPlaces = 15;
  const Value count = integer(places);
  const Value in_bounds = out_.both(out_.apply(Op::LessEqual, {whole(0), count}),
                                    out_.apply(Op::LessEqual, {count, whole(kMostPlaces)}));
  const Value valid =
      out_.both(out_.is({Kind::Float}, a), out_.both(is_integer(places), in_bounds));
  return out_.raise_unless(valid, [&] {
    const Value x = out_.payload(Kind::Float, a);
    const Values rounded = out_.branch(
        out_.apply(Op::Equal, {count, whole(0)}),
        [&] { return Values{round_to_whole(direction, x)}; },
        [&] { return Values{round_to_places(direction, x, count)}; });
    return out_.only(Kind::Float, rounded[0]);
  });
}

Value Arithmetic::round_to_whole(MathFn direction, Value x) {
  const Value rounded = out_.math(direction, {x});
  return direction == MathFn::Round ? settle_zero(rounded, out_.truth(false)) : rounded;
}

Value Arithmetic::round_to_places(MathFn direction, Value x, Value places) {
  const Value zero = out_.real(0);
  const Value one = out_.real(1);
  const auto less = [this](Value a, Value b) { return out_.apply(Op::Less, {a, b}); };
  const auto equal = [this](Value a, Value b) { return out_.apply(Op::Equal, {a, b}); };

  if (!vm_.rounding_keeps_zero) {
    const Value bits = out_.make(Op::Bitcast, ir::Type::I64, {x});
    out_.assume(out_.negated(equal(bits, out_.constant(ir::Type::I64, INT64_MIN))));
  }

  Value scale = one;
  for (const auto& [bit, factor] : {std::pair{1, 1e1}, {2, 1e2}, {4, 1e4}, {8, 1e8}}) {
    const Value clear = equal(out_.apply(Op::And, {places, whole(bit)}), whole(0));
    scale = out_.apply(Op::Mul, {scale, out_.select(clear, one, out_.real(factor))});
  }

  // |x| * scale is exactly `scaled + lost`.
  const Value size = out_.apply(Op::Abs, {x});
  const Value scaled = out_.apply(Op::Mul, {size, scale});
  out_.assume(less(scaled, out_.real(0x1p52)));
  const Value lost = out_.apply(Op::Fma, {size, scale, out_.apply(Op::Neg, {scaled})});
  const Value floor = out_.math(MathFn::Floor, {scaled});
  const Value fraction = out_.apply(Op::Sub, {scaled, floor});

  Value adjustment;
  if (direction == MathFn::Round) {
    const Value half = out_.real(0.5);
    const Value tie = out_.both(equal(fraction, half), out_.negated(less(lost, zero)));
    adjustment = out_.select(out_.either(less(half, fraction), tie), one, zero);
  } else {
    const Value above = out_.either(less(zero, fraction), less(zero, lost));
    const Value below = out_.both(equal(fraction, zero), less(lost, zero));
    const Value outwards = direction == MathFn::Ceil ? less(zero, x) : less(x, zero);
    adjustment = out_.select(outwards, out_.select(above, one, zero),
                             out_.select(below, out_.real(-1), zero));
  }
  const Value decimal = out_.apply(Op::Div, {out_.apply(Op::Add, {floor, adjustment}), scale});
  return settle_zero(out_.apply(Op::CopySign, {decimal, x}), equal(x, zero));
}

// `rounded` has the sign of the number that it came from.
Value Arithmetic::settle_zero(Value rounded, Value stays_signed) {
  if (vm_.rounding_clears_sign) {
    return out_.select(stays_signed, rounded, out_.apply(Op::Add, {rounded, out_.real(0)}));
  }
  if (!vm_.rounding_keeps_sign)
    out_.check(out_.apply(Op::IsNotMinusZero, {rounded}), BailoutReason::ZeroSign);
  return rounded;
}

}  // namespace pelemay
