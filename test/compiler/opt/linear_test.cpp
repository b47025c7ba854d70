#include <catch2/catch.hpp>

#include "compiler/ir/builder.hpp"
#include "compiler/opt/linear/evaluation.hpp"
#include "compiler/opt/passes.hpp"
#include "support/code.hpp"

using namespace pelemay;
using namespace pelemay::ir;

namespace {

// Eight rounds of `state = if odd, do: join(state >>> 1, 0xA001), else: state >>> 1`.
Function shift_register(Op join, bool has_fixed_iterations = true) {
  Builder out;
  const auto word = [&](Wide value) { return out.constant(Type::I64, value); };
  const Value state = out.variable(out.make(Op::Capture, Type::I64));
  const Value left =
      out.variable(has_fixed_iterations ? word(8) : out.make(Op::Capture, Type::I64, {}, 1));
  out.open();
  Region test = out.close({out.apply(Op::Less, {word(0), out.get(left)})});
  out.open();
  const Value old = out.get(state);
  const Value half = out.apply(Op::Shr, {old, word(1)});
  out.set(state, half);
  out.when(out.apply(Op::Equal, {out.apply(Op::And, {old, word(1)}), word(1)}),
           [&] { out.set(state, out.apply(join, {half, word(0xA001)})); });
  out.set(left, out.apply(Op::Sub, {out.get(left), word(1)}));
  out.loop(std::move(test), out.close());
  return out.finish();
}

bool is_folded(const Function& function) {
  return test::count(fold_shift_registers(function), Op::If) > test::count(function, Op::If);
}

}  // namespace

TEST_CASE("only a linear loop with fixed rounds is folded") {
  CHECK(is_folded(shift_register(Op::Xor)));
  CHECK_FALSE(is_folded(shift_register(Op::Or)));
  CHECK_FALSE(is_folded(shift_register(Op::Add)));
  CHECK_FALSE(is_folded(shift_register(Op::Xor, false)));
}

TEST_CASE("a test of one bit has a formula, and a test of two has none") {
  using namespace linear;
  const auto is_positive = [](uint64_t mask) {
    return calculate(Op::Less, word_of(0), calculate(Op::And, input_word(0), word_of(mask)));
  };
  CHECK(is_positive(0x80)[0] == input_word(0)[7]);
  CHECK_THROWS_AS(is_positive(0x81), NotLinear);
}
