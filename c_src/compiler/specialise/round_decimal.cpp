// This file builds `Float.round/2`, `Float.floor/2` and `Float.ceil/2`. Elixir rounds the float's
// exact value with big integers, and takes the float nearest to the decimal. Here a fused
// multiply-add recovers what the scaling lost, and one division of exact numbers gives that float.
#include "compiler/specialise/arithmetic.hpp"

namespace pelemay {

using namespace ir;

Typed Arithmetic::round_decimal(MathFn direction, const Typed& a, const Typed& places) {
  constexpr int kMostPlaces = 15;
  const Value count = integer(places);
  const Value in_bounds = out_.between(out_.whole(0), count, out_.whole(kMostPlaces));
  const auto to_whole = [&] {
    const Value rounded = out_.math(direction, {real(a)});
    return direction == MathFn::Round ? with_sign_of_zero(rounded, out_.truth(false)) : rounded;
  };
  const auto to_places = [&] { return round_to_places(direction, real(a), count); };
  return out_.raise_unless(out_.both(is_float(a), out_.both(is_integer(places), in_bounds)), [&] {
    return out_.only(Kind::Float, out_.choose_value(out_.equals(count, 0), to_whole, to_places));
  });
}

Value Arithmetic::round_to_places(MathFn direction, Value x, Value places) {
  const Value zero = out_.real(0);
  const Value one = out_.real(1);
  if (!vm_.rounding_keeps_zero)
    out_.check(out_.negated(out_.equals(out_.bits_of_float(x), INT64_MIN)),
               BailoutReason::ZeroSign);

  Value scale = one;
  for (const auto& [bit, factor] : {std::pair{1, 1e1}, {2, 1e2}, {4, 1e4}, {8, 1e8}}) {
    const Value clear = out_.masked_equals(places, bit, 0);
    scale = out_.apply(Op::Mul, {scale, out_.select(clear, one, out_.real(factor))});
  }

  // |x| * scale is exactly `scaled + lost`.
  const Value size = out_.apply(Op::Abs, {x});
  const Value scaled = out_.apply(Op::Mul, {size, scale});
  out_.check(out_.less(scaled, out_.real(0x1p52)), BailoutReason::HugeRounding);
  const Value lost = out_.apply(Op::Fma, {size, scale, out_.apply(Op::Neg, {scaled})});
  const Value floor = out_.math(MathFn::Floor, {scaled});
  const Value fraction = out_.apply(Op::Sub, {scaled, floor});

  Value adjustment;
  if (direction == MathFn::Round) {
    const Value half = out_.real(0.5);
    const Value tie = out_.both(out_.equal(fraction, half), out_.negated(out_.less(lost, zero)));
    adjustment = out_.select(out_.either(out_.less(half, fraction), tie), one, zero);
  } else {
    const Value above = out_.either(out_.less(zero, fraction), out_.less(zero, lost));
    const Value below = out_.both(out_.equal(fraction, zero), out_.less(lost, zero));
    const Value outwards = direction == MathFn::Ceil ? out_.less(zero, x) : out_.less(x, zero);
    adjustment = out_.select(outwards, out_.select(above, one, zero),
                             out_.select(below, out_.real(-1), zero));
  }
  const Value decimal = out_.apply(Op::Div, {out_.plus(floor, adjustment), scale});
  return with_sign_of_zero(out_.apply(Op::CopySign, {decimal, x}), out_.equal(x, zero));
}

// `rounded` has the sign of the number that it came from, which releases of Elixir may clear.
Value Arithmetic::with_sign_of_zero(Value rounded, Value stays_signed) {
  if (vm_.rounding_clears_sign)
    return out_.select(stays_signed, rounded, out_.plus(rounded, out_.real(0)));
  return vm_.rounding_keeps_sign ? rounded : not_minus_zero(rounded);
}

}  // namespace pelemay
