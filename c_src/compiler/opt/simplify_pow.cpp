// Strength reduction of `pow` computes a power directly wherever libm's error bound leaves only one
// answer, and calls libm elsewhere. It knows squares, and whole powers of a base that is plus or
// minus a power of two.
//
//     %1 = Math[pow] %0 2:f64       =>       %1 = Mul %0 %0
//                                            %2 = (whether %1 is surely what libm gives)
//                                            %3 = If %2 { output %1 } { (the call) }
#include <cmath>

#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

constexpr MathFn kPow = *find_math("pow");

class PowReduction : public Rewriter {
 public:
  PowReduction(const Function& function, bool pow_is_tight)
      : Rewriter(function), may_branch_(pow_is_tight) {}

 private:
  struct Estimate {
    Value power;
    Value is_certain;
  };

  void rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::Math && instruction.math() == kPow) {
      if (const auto power = reduce(instruction)) return rename(instruction.results, {*power});
    }
    const bool outer = may_branch_;
    may_branch_ &= instruction.op != Op::Vector && instruction.op != Op::LaneLoop;
    copy(instruction);
    may_branch_ = outer;
  }

  std::optional<Value> reduce(const Instruction& call) {
    const Values operands = renamed(call.operands);
    const bool squares = out_.constant_of(operands[1]) == to_immediate(2);
    if (squares && call.has(kApproximate)) return times(operands[0], operands[0]);
    int exponent = 0;
    const double mantissa =
        std::frexp(to_double(out_.constant_of(operands[0]).value_or(0)), &exponent);
    if (!may_branch_ || (!squares && std::fabs(mantissa) != 0.5)) return std::nullopt;

    const Estimate estimate =
        squares ? square(operands[0]) : power_of_two(mantissa < 0, exponent - 1, operands[1]);
    return out_.branch(
        estimate.is_certain, [&] { return Values{estimate.power}; },
        [&] { return Values{out_.apply(Op::Math, operands, call.attributes())}; })[0];
  }

  // For x between 2^-128 and 2^128, a tight pow is within 0.52 ULP. So if the product is within
  // 15/32 ULP of the exact square, its neighbours are too far off to be the answer.
  Estimate square(Value x) {
    const Value product = times(x, x);
    // The upper 26 bits of x have an exact square, so the error comes out right to 2^-23 ULP.
    const Value upper_bits =
        out_.apply(Op::And, {out_.make(Op::Bitcast, Type::I64, {x}), out_.word(-(1 << 27))});
    const Value upper = out_.make(Op::Bitcast, Type::F64, {upper_bits});
    const Value error =
        plus(minus(times(upper, upper), product), times(minus(x, upper), plus(x, upper)));

    const Value is_clear = equal(plus(product, times(error, out_.real(16.0 / 15))), product);
    const Value is_moderate = out_.both(out_.apply(Op::Less, {out_.real(0x1p-256), product}),
                                        out_.apply(Op::Less, {product, out_.real(0x1p256)}));
    return {product, out_.either(out_.both(is_clear, is_moderate), equal(x, out_.real(0)))};
  }

  // The base is 2^`log` or its negation, so a whole power of it is a float with an empty fraction.
  // A tight pow rounds once, a value within 0.05 ULP of that, and so gives it exactly.
  Estimate power_of_two(bool is_negative, int log, Value exponent) {
    const auto is_whole = [this](Value x) { return equal(out_.math(MathFn::Trunc, {x}), x); };
    const Value scale = log == 0 ? out_.real(0) : times(exponent, out_.real(log));
    const Value biased = out_.make(Op::ConvertSmall, Type::I64, {plus(scale, out_.real(1023))});
    const Value size = log == 0 ? out_.real(1)
                                : out_.make(Op::Bitcast, Type::F64,
                                            {out_.apply(Op::Shl, {biased, out_.word(52)})});
    const Value is_positive =
        is_negative ? is_whole(times(exponent, out_.real(0.5))) : out_.truth(true);
    const Value is_normal = out_.apply(Op::Less, {out_.apply(Op::Abs, {scale}), out_.real(1000)});
    return {out_.select(is_positive, size, out_.apply(Op::Neg, {size})),
            out_.both(is_whole(exponent), is_normal)};
  }

  Value plus(Value a, Value b) { return out_.apply(Op::Add, {a, b}); }
  Value minus(Value a, Value b) { return out_.apply(Op::Sub, {a, b}); }
  Value times(Value a, Value b) { return out_.apply(Op::Mul, {a, b}); }
  Value equal(Value a, Value b) { return out_.apply(Op::Equal, {a, b}); }

  bool may_branch_;
};

}  // namespace

Function simplify_pow(const Function& function, const Specialisation& specialisation) {
  return PowReduction(function, specialisation.vm.pow_is_tight).run();
}

}  // namespace pelemay
