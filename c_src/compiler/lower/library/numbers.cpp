// This file defines the arithmetic of Kernel, Bitwise, Integer, Float and :math.
#include <numbers>

#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using namespace ir;

// `operation` defines a function that is one instruction on one or two arguments.
Definition operation(Op op, Attributes attributes = {}) {
  return [=](ElixirBuilder& out, const Arguments& call) {
    const Value a = call.value(0);
    if (call.size() == 1) return out.apply(op, {a}, attributes);
    const Value b = call.value(1);
    return op == Op::Math ? out.apply(op, {a, b}, attributes) : out.calculate(op, a, b);
  };
}

Definition real_constant(double value) {
  return strict<0>([value](ElixirBuilder& out) { return out.box(out.real(value)); });
}

// A negative count shifts the other way.
Definition shift(Op forward, Op backward) {
  return strict<2>([=](ElixirBuilder& out, Value a, Value count) {
    if (out.integer_of(count) >= 0) return out.calculate(forward, a, count);
    const auto back = [&] { return out.apply(backward, {a, out.apply(Op::Neg, {count})}); };
    return out.choose(out.is_negative(count), back, [&] { return out.apply(forward, {a, count}); });
  });
}

Definition to_integer(MathFn rounding) {
  return strict<1>([rounding](ElixirBuilder& out, Value a) {
    const auto of_float = [&] { return out.apply(Op::ToInteger, {out.math(rounding, {a})}); };
    return out.choose(out.is_integer(a), a, of_float);
  });
}

// `rounds_down` tests whether floored division differs from truncated division.
Value rounds_down(ElixirBuilder& out, Value remainder, Value divisor) {
  return out.both(out.negated(out.is_zero(remainder)),
                  out.apply(Op::Xor, {out.is_negative(remainder), out.is_negative(divisor)}));
}

Value modulo(ElixirBuilder& out, Value a, Value b) {
  if (const Wide m = out.integer_of(b).value_or(0); m > 0 && (m & (m - 1)) == 0)
    return out.calculate(Op::And, a, out.integer(m - 1));
  const Value remainder = out.apply(Op::Rem, {a, b});
  return out.add(remainder, out.choose(rounds_down(out, remainder, b), b, out.integer(0)));
}

Value floor_div(ElixirBuilder& out, Value a, Value b) {
  const Value quotient = out.apply(Op::Quot, {a, b});
  const Value down = rounds_down(out, out.apply(Op::Rem, {a, b}), b);
  return out.subtract(quotient, out.choose(down, out.integer(1), out.integer(0)));
}

// The squaring is unrolled over the exponent's bits, so a constant exponent folds the tests away.
// An exponent of more than `bits` bits gives a result that is too wide for native code.
Value power_by_squaring(ElixirBuilder& out, Value base, Value exponent, int bits) {
  const Value one = out.integer(1);
  const Value factor = out.choose(out.is_zero(out.apply(Op::And, {exponent, one})), one, base);
  const Value rest = out.apply(Op::Shr, {exponent, one});
  return out.choose(out.is_zero(rest), factor, [&] {
    if (bits == 1) return out.bail_out(BailoutReason::TooWide);
    const Value square = out.apply(Op::Mul, {base, base});
    return out.multiply(factor, power_by_squaring(out, square, rest, bits - 1));
  });
}

// `otherwise` is for any operands but an integer and a natural number.
Value power(ElixirBuilder& out, Value base, Value exponent, const Lazy<Value>& otherwise) {
  constexpr int kExponentBits = 7;
  if (const auto times = out.integer_of(exponent);
      out.integer_of(base) && times >= 0 && times < 127) {
    Value product = out.integer(1);
    for (Wide done = 0; done < times; ++done) product = out.multiply(product, base);
    return product;
  }
  const Value integers = out.both(out.is_integer(base), out.is_integer(exponent));
  const auto whole_power = [&] {
    // The powers of -1, 0 and 1 repeat, so only the parity of a large exponent matters to them.
    const Value two = out.integer(2);
    const Value large = out.less(out.integer(power_of_two(kExponentBits) - 1), exponent);
    const Value tiny_base = out.less(out.apply(Op::Abs, {base}), two);
    const auto one_or_two = [&] {
      return out.subtract(two, out.apply(Op::And, {exponent, out.integer(1)}));
    };
    const Value reduced = out.choose(out.both(large, tiny_base), one_or_two, exponent);
    return power_by_squaring(out, base, reduced, kExponentBits);
  };
  return out.choose(out.both(integers, out.is_natural(exponent)), whole_power, otherwise);
}

}  // namespace

void define_numbers(Library& library) {
  library[":erlang.+/1"] = operation(Op::Plus);
  library[":erlang.-/1"] = operation(Op::Neg);
  library[":erlang.abs/1"] = operation(Op::Abs);
  library[":erlang.float/1"] = operation(Op::ToFloat);
  library[":erlang.+/2"] = operation(Op::Add);
  library[":erlang.-/2"] = operation(Op::Sub);
  library[":erlang.*/2"] = operation(Op::Mul);
  library[":erlang.//2"] = operation(Op::Div);
  library[":erlang.div/2"] = operation(Op::Quot);
  library[":erlang.rem/2"] = operation(Op::Rem);

  library[":erlang.band/2"] = operation(Op::And);
  library[":erlang.bor/2"] = operation(Op::Or);
  library[":erlang.bxor/2"] = operation(Op::Xor);
  library[":erlang.bsl/2"] = shift(Op::Shl, Op::Shr);
  library[":erlang.bsr/2"] = shift(Op::Shr, Op::Shl);
  library[":erlang.bnot/1"] = strict<1>(
      [](ElixirBuilder& out, Value a) { return out.apply(Op::Xor, {a, out.integer(-1)}); });

  library["Integer.mod/2"] = strict<2>(modulo);
  library["Integer.floor_div/2"] = strict<2>(floor_div);
  library["Integer.pow/2"] = strict<2>([](ElixirBuilder& out, Value a, Value b) {
    return power(out, a, b, [&] { return out.raise(); });
  });
  library["Kernel.**/2"] = strict<2>([](ElixirBuilder& out, Value a, Value b) {
    return power(out, a, b, [&] { return out.math(*find_math("pow"), {a, b}); });
  });

  library[":erlang.trunc/1"] = to_integer(MathFn::Trunc);
  for (const MathFn fn : {MathFn::Round, MathFn::Floor, MathFn::Ceil}) {
    const std::string name(name_of(fn));
    library[":erlang." + name + "/1"] = to_integer(fn);
    define(library, "Float." + name, {1, 2}, [fn](ElixirBuilder& out, const Arguments& call) {
      const Values operands = {call.value(0), call.size() > 1 ? call.value(1) : out.integer(0)};
      return out.apply(Op::RoundDecimal, operands, fn);
    });
  }

  library[":math.pi/0"] = real_constant(std::numbers::pi);
  library[":math.tau/0"] = real_constant(2 * std::numbers::pi);
  for (size_t index = 0; index < kMathNames.size(); ++index) {
    const auto fn = static_cast<MathFn>(index);
    if (fn == MathFn::Trunc || fn == MathFn::Round) continue;
    const std::string name = ":math." + std::string(name_of(fn));
    library[name + "/" + std::to_string(arity_of(fn))] = operation(Op::Math, fn);
  }
}

}  // namespace pelemay
