#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

constexpr MathFn kPow = *find_math("pow");

class Foreseeing : public Rewriter {
 public:
  Foreseeing(const Function& function, bool pow_is_tight)
      : Rewriter(function), pow_is_tight_(pow_is_tight) {}

 private:
  struct Forecast {
    Value power;
    Value is_certain;
  };

  void rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::Math && instruction.math() == kPow) {
      if (const auto power = foresee(instruction)) return rename(instruction.results, {*power});
    }
    const bool outer = may_branch_;
    may_branch_ &= instruction.op != Op::Vector && instruction.op != Op::LaneLoop;
    copy(instruction);
    may_branch_ = outer;
  }

  std::optional<Value> foresee(const Instruction& call) {
    const Values operands = renamed(call.operands);
    const bool squares = out_.constant_of(operands[1]) == to_immediate(2);
    const bool alternates = out_.constant_of(operands[0]) == to_immediate(-1);
    if (squares && call.has(kApproximate)) return times(operands[0], operands[0]);
    if (!pow_is_tight_ || !may_branch_ || (!squares && !alternates)) return std::nullopt;

    const Forecast forecast = squares ? square(operands[0]) : power_of_minus_one(operands[1]);
    return out_.branch(
        forecast.is_certain, [&] { return Values{forecast.power}; },
        [&] { return Values{out_.apply(Op::Math, operands, call.attributes())}; })[0];
  }

  // For x between 2^-128 and 2^128, a tight pow is within 0.52 ULP. So if the product is within
  // 15/32 ULP of the exact square, its neighbours are too far off to be the answer.
  Forecast square(Value x) {
    const Value product = times(x, x);
    // The upper 26 bits of x have an exact square, so the error comes out right to 2^-23 ULP.
    const Value upper_bits = out_.apply(
        Op::And, {out_.make(Op::Bitcast, Type::I64, {x}), out_.constant(Type::I64, -(1 << 27))});
    const Value upper = out_.make(Op::Bitcast, Type::F64, {upper_bits});
    const Value error =
        plus(minus(times(upper, upper), product), times(minus(x, upper), plus(x, upper)));

    const Value is_clear = equal(plus(product, times(error, out_.real(16.0 / 15))), product);
    const Value is_moderate = out_.both(out_.apply(Op::Less, {out_.real(0x1p-256), product}),
                                        out_.apply(Op::Less, {product, out_.real(0x1p256)}));
    return {product, out_.either(out_.both(is_clear, is_moderate), equal(x, out_.real(0)))};
  }

  Forecast power_of_minus_one(Value exponent) {
    const auto is_whole = [this](Value x) { return equal(out_.math(MathFn::Trunc, {x}), x); };
    const Value is_even = is_whole(times(exponent, out_.real(0.5)));
    return {out_.select(is_even, out_.real(1), out_.real(-1)), is_whole(exponent)};
  }

  Value plus(Value a, Value b) { return out_.apply(Op::Add, {a, b}); }
  Value minus(Value a, Value b) { return out_.apply(Op::Sub, {a, b}); }
  Value times(Value a, Value b) { return out_.apply(Op::Mul, {a, b}); }
  Value equal(Value a, Value b) { return out_.apply(Op::Equal, {a, b}); }

  bool pow_is_tight_;
  bool may_branch_ = true;
};

}  // namespace

Function simplify_pow(const Function& function, const Specialisation& specialisation) {
  return Foreseeing(function, specialisation.vm.pow_is_tight).run();
}

}  // namespace pelemay
