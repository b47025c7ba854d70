#include "compiler/specialise/arithmetic.hpp"

#include "compiler/ir/formats.hpp"

namespace pelemay {

using ir::Op;
using ir::Type;
using ir::Value;

// -0.0 + 0 is 0.0, unless the VM leaves the 0 out. Its compiler may do that to a literal, and its
// instruction for a product and a sum to any.
void Arithmetic::check_added_zero(const Typed& real, const Typed& zero, bool is_product) {
  if (!real.kinds.has(Kind::Float) || !zero.kinds.has(Kind::Integer)) return;
  const bool is_literal = zero.kinds == KindSet{Kind::Integer} && out_.constant_of(integer(zero));
  if (!is_literal && (!is_product || vm_.products_add_as_ieee)) return;
  const Value is_zero =
      out_.both(is_integer(zero), out_.apply(Op::Equal, {integer(zero), whole(0)}));
  out_.when(out_.both(is_zero, out_.is({Kind::Float}, real)), [&] {
    out_.check(out_.apply(Op::IsNotMinusZero, {out_.payload(Kind::Float, real)}),
               BailoutReason::ZeroSign);
  });
}

Typed Arithmetic::add_sub_mul(Op op, const Typed& a, const Typed& b) {
  const auto on_floats = [&] {
    const Value result = out_.apply(op, {as_float(a), as_float(b)});
    if (op == Op::Sub && !vm_.subtraction_is_ieee) {
      const Value by_zero = out_.both(is_integer(b), out_.apply(Op::Equal, {integer(b), whole(0)}));
      out_.when(by_zero, [&] {
        out_.check(out_.apply(Op::IsNotMinusZero, {result}), BailoutReason::ZeroSign);
      });
    }
    return finite(result);
  };
  return out_.choose(
      out_.both(is_integer(a), is_integer(b)),
      [&] { return out_.only(Kind::Integer, out_.apply(op, {integer(a), integer(b)})); },
      [&] {
        if (!(a.kinds | b.kinds).has(Kind::Float)) return out_.raise();
        return out_.raise_unless(out_.both(is_number(a), is_number(b)), on_floats);
      });
}

// Division by zero needs no test of its own: its result is not finite.
Typed Arithmetic::divide(const Typed& a, const Typed& b) {
  return out_.raise_unless(out_.both(is_number(a), is_number(b)),
                           [&] { return finite(out_.apply(Op::Div, {as_float(a), as_float(b)})); });
}

Typed Arithmetic::on_integers(Op op, const Typed& a, const Typed& b) {
  constexpr int kWidestShift = 126;
  return out_.raise_unless(out_.both(is_integer(a), is_integer(b)), [&] {
    const Value right = integer(b);
    if (op == Op::Quot || op == Op::Rem) {
      out_.require(out_.negated(out_.apply(Op::Equal, {right, whole(0)})));
    } else if (op == Op::Shl) {
      // A vast shift raises SystemLimitError even when its result is unused.
      out_.assume(out_.apply(Op::LessEqual, {right, whole(kWidestShift)}));
    }
    return out_.only(Kind::Integer, out_.apply(op, {integer(a), right}));
  });
}

// A float would raise only at the mask, which may be in a guard or never be reached.
Typed Arithmetic::wrapping(Op op, const Typed& a, const Typed& b, ir::Attributes demand) {
  const ir::Format format{static_cast<int>(demand.immediate)};
  const auto low = [&](const Typed& operand) {
    out_.assume(is_integer(operand));
    if ((demand.flags & ir::kNaturalsOnly) != 0)
      out_.assume(out_.apply(Op::LessEqual, {whole(0), integer(operand)}));
    return out_.make(Op::Wrap, Type::I64, {integer(operand)});
  };
  const Value left = op == Op::Neg ? out_.constant(Type::I64, 0) : low(a);
  const Value word = out_.apply(op == Op::Neg ? Op::Sub : op, {left, low(b)});
  const Value masked =
      out_.apply(Op::And, {word, out_.constant(Type::I64, static_cast<int64_t>(format.highest()))});
  return out_.only(Kind::Integer, out_.make(Op::Convert, Type::Int, {masked}, format.code()));
}

Typed Arithmetic::change_sign(Op op, const Typed& a) {
  return out_.choose(
      is_integer(a),
      [&] {
        return out_.only(Kind::Integer, op == Op::Plus ? integer(a) : out_.apply(op, {integer(a)}));
      },
      [&] {
        return out_.raise_unless(out_.is({Kind::Float}, a), [&] {
          return out_.only(Kind::Float, signed_float(op, out_.payload(Kind::Float, a)));
        });
      });
}

Value Arithmetic::signed_float(Op op, Value x) {
  if (op == Op::Abs && vm_.abs_clears_sign) return out_.apply(Op::Abs, {x});

  Value result = op == Op::Neg ? out_.apply(Op::Neg, {x}) : x;
  if (op == Op::Abs) {
    result = out_.select(out_.apply(Op::Less, {x, out_.real(0)}), out_.apply(Op::Neg, {x}), x);
  }
  const bool settled = op == Op::Neg ? vm_.negation_is_ieee : op == Op::Abs && vm_.abs_keeps_sign;
  if (!settled) out_.check(out_.apply(Op::IsNotMinusZero, {result}), BailoutReason::ZeroSign);
  return result;
}

Typed Arithmetic::math(ir::MathFn fn, const std::vector<Typed>& arguments) {
  Value numbers = out_.truth(true);
  for (const Typed& argument : arguments) numbers = out_.both(numbers, is_number(argument));
  return out_.raise_unless(numbers, [&] {
    ir::Values floats;
    for (const Typed& argument : arguments) floats.push_back(as_float(argument));
    const Value result = out_.math(fn, floats);
    return fn < ir::MathFn::Sqrt ? out_.only(Kind::Float, result) : finite(result);
  });
}

Typed Arithmetic::to_float(const Typed& a) {
  return out_.raise_unless(is_number(a), [&] { return out_.only(Kind::Float, as_float(a)); });
}

Typed Arithmetic::to_integer(const Typed& a) {
  return out_.raise_unless(out_.is({Kind::Float}, a), [&] {
    return out_.only(Kind::Integer,
                     out_.make(Op::Convert, Type::Int, {out_.payload(Kind::Float, a)}));
  });
}

Value Arithmetic::as_float(const Typed& number) {
  return out_.branch(
      is_integer(number),
      [&] { return ir::Values{out_.make(Op::Convert, Type::F64, {integer(number)})}; },
      [&] { return ir::Values{out_.payload(Kind::Float, number)}; })[0];
}

Typed Arithmetic::finite(Value result) {
  out_.require(out_.apply(Op::IsFinite, {result}));
  return out_.only(Kind::Float, result);
}

}  // namespace pelemay
