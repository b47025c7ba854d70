// Arithmetic from Kernel, Bitwise, Integer, Float and :math.
#include <numbers>

#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using ir::MathFn;
using ir::Op;
using ir::Value;

Definition unary_op(Op op) {
  return unary([op](ElixirBuilder& out, Value a) { return out.apply(op, {a}); });
}

Definition binary_op(Op op) {
  return binary([op](ElixirBuilder& out, Value a, Value b) { return out.calculate(op, a, b); });
}

// A negative count shifts the other way.
Definition shift(Op forward, Op backward) {
  return binary([=](ElixirBuilder& out, Value a, Value count) {
    if (out.integer_of(count) >= 0) return out.calculate(forward, a, count);
    return out.choose(
        out.is_negative(count),
        [&] { return out.apply(backward, {a, out.apply(Op::Neg, {count})}); },
        [&] { return out.apply(forward, {a, count}); });
  });
}

Definition to_integer(MathFn rounding) {
  return unary([rounding](ElixirBuilder& out, Value a) {
    return out.choose(
        out.is({Kind::Integer}, a), [=] { return a; },
        [&] { return out.apply(Op::ToInteger, {out.math(rounding, {a})}); });
  });
}

// Whether floored division differs from truncated division.
Value rounds_down(ElixirBuilder& out, Value remainder, Value divisor) {
  return out.both(out.negated(out.is_zero(remainder)),
                  out.apply(Op::Xor, {out.is_negative(remainder), out.is_negative(divisor)}));
}

Value modulo(ElixirBuilder& out, Value a, Value b) {
  if (const Wide m = out.integer_of(b).value_or(0); m > 0 && (m & (m - 1)) == 0)
    return out.calculate(Op::And, a, out.integer(m - 1));
  const Value remainder = out.apply(Op::Rem, {a, b});
  const Value correction = out.pick(rounds_down(out, remainder, b), b, out.integer(0));
  return out.apply(Op::Add, {remainder, correction});
}

Value floor_div(ElixirBuilder& out, Value a, Value b) {
  const Value quotient = out.apply(Op::Quot, {a, b});
  const Value down = rounds_down(out, out.apply(Op::Rem, {a, b}), b);
  return out.apply(Op::Sub, {quotient, out.pick(down, out.integer(1), out.integer(0))});
}

// By squaring, unrolled over the exponent's bits; a constant exponent folds the tests away.
// Past `bits` the result is too wide for native code, and Raise hands the call back.
Value power_by_squaring(ElixirBuilder& out, Value base, Value exponent, int bits) {
  const Value one = out.integer(1);
  const Value factor = out.pick(out.is_zero(out.apply(Op::And, {exponent, one})), one, base);
  const Value rest = out.apply(Op::Shr, {exponent, one});
  return out.choose(
      out.is_zero(rest), [=] { return factor; },
      [&] {
        if (bits == 1) return out.raise();
        const Value square = out.apply(Op::Mul, {base, base});
        return out.apply(Op::Mul, {factor, power_by_squaring(out, square, rest, bits - 1)});
      });
}

Value power(ElixirBuilder& out, Value base, Value exponent, const ElixirBuilder::Lazy& otherwise) {
  constexpr int kExponentBits = 7;
  if (const auto times = out.integer_of(exponent);
      out.integer_of(base) && times >= 0 && times < 127) {
    Value product = out.integer(1);
    for (Wide done = 0; done < times; ++done) product = out.multiply(product, base);
    return product;
  }
  const Value integers = out.both(out.is({Kind::Integer}, base), out.is({Kind::Integer}, exponent));
  const auto whole_power = [&] {
    // Powers of -1, 0 and 1 repeat, so any exponent will do for them.
    const Value two = out.integer(2);
    const Value large =
        out.apply(Op::Less, {out.integer(power_of_two(kExponentBits) - 1), exponent});
    const Value tiny_base = out.apply(Op::Less, {out.apply(Op::Abs, {base}), two});
    const Value reduced = out.choose(
        out.both(large, tiny_base),
        [&] { return out.apply(Op::Sub, {two, out.apply(Op::And, {exponent, out.integer(1)})}); },
        [=] { return exponent; });
    return power_by_squaring(out, base, reduced, kExponentBits);
  };
  return out.choose(out.both(integers, out.negated(out.is_negative(exponent))), whole_power,
                    otherwise);
}

void define_math(Library& library) {
  for (size_t index = 0; index < ir::kMathNames.size(); ++index) {
    const auto fn = static_cast<MathFn>(index);
    const std::string name = ":math." + std::string(name_of(fn));
    if (fn == MathFn::Trunc || fn == MathFn::Round) continue;
    if (arity_of(fn) == 1) {
      library[name + "/1"] = unary([fn](ElixirBuilder& out, Value a) { return out.math(fn, {a}); });
    } else {
      library[name + "/2"] =
          binary([fn](ElixirBuilder& out, Value a, Value b) { return out.math(fn, {a, b}); });
    }
  }
  library[":math.pi/0"] = [](ElixirBuilder& out, const Arguments&) {
    return Partial{out.box(out.real(std::numbers::pi))};
  };
  library[":math.tau/0"] = [](ElixirBuilder& out, const Arguments&) {
    return Partial{out.box(out.real(2 * std::numbers::pi))};
  };
}

}  // namespace

void define_numbers(Library& library) {
  library[":erlang.+/1"] = unary_op(Op::Plus);
  library[":erlang.-/1"] = unary_op(Op::Neg);
  library[":erlang.abs/1"] = unary_op(Op::Abs);
  library[":erlang.float/1"] = unary_op(Op::ToFloat);
  library[":erlang.+/2"] = binary_op(Op::Add);
  library[":erlang.-/2"] = binary_op(Op::Sub);
  library[":erlang.*/2"] = binary_op(Op::Mul);
  library[":erlang.//2"] = binary_op(Op::Div);
  library[":erlang.div/2"] = binary_op(Op::Quot);
  library[":erlang.rem/2"] = binary_op(Op::Rem);

  library[":erlang.band/2"] = binary_op(Op::And);
  library[":erlang.bor/2"] = binary_op(Op::Or);
  library[":erlang.bxor/2"] = binary_op(Op::Xor);
  library[":erlang.bsl/2"] = shift(Op::Shl, Op::Shr);
  library[":erlang.bsr/2"] = shift(Op::Shr, Op::Shl);
  library[":erlang.bnot/1"] =
      unary([](ElixirBuilder& out, Value a) { return out.apply(Op::Xor, {a, out.integer(-1)}); });

  library["Integer.mod/2"] = binary(modulo);
  library["Integer.floor_div/2"] = binary(floor_div);
  library["Integer.pow/2"] = binary([](ElixirBuilder& out, Value a, Value b) {
    return power(out, a, b, [&] { return out.raise(); });
  });
  library["Kernel.**/2"] = binary([](ElixirBuilder& out, Value a, Value b) {
    constexpr MathFn kPow = *ir::find_math("pow");
    return power(out, a, b, [&] { return out.math(kPow, {a, b}); });
  });

  library[":erlang.trunc/1"] = to_integer(MathFn::Trunc);
  for (const MathFn fn : {MathFn::Round, MathFn::Floor, MathFn::Ceil}) {
    const std::string name(name_of(fn));
    const auto decimal = [fn](ElixirBuilder& out, Value a, Value places) {
      return out.apply(Op::RoundDecimal, {a, places}, static_cast<Wide>(fn));
    };
    library[":erlang." + name + "/1"] = to_integer(fn);
    library["Float." + name + "/2"] = binary(decimal);
    library["Float." + name + "/1"] =
        unary([decimal](ElixirBuilder& out, Value a) { return decimal(out, a, out.integer(0)); });
  }

  define_math(library);
}

}  // namespace pelemay
