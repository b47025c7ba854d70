#include <catch2/catch.hpp>

#include "compiler/opt/linear/evaluation.hpp"
#include "compiler/opt/passes.hpp"
#include "support/code.hpp"
#include "support/ir_text.hpp"

using namespace pelemay;
using namespace pelemay::ir;

namespace {

// This is `state = if odd, do: join(state >>> 1, 0xA001), else: state >>> 1`, `count` times.
Function shift_register(const std::string& join, const std::string& count = "8:i64") {
  return test::parse(R"(
    %start:i64 = Capture
    %unknown:i64 = Capture[1]
    %last:i64 %none:i64 = Loop %start )" +
                         count + R"( as %state:i64 %left:i64 {
      %more:bool = Less 0:i64 %left
      output %more
    } {
      %half:i64 = Shr %state 1:i64
      %low:i64 = And %state 1:i64
      %odd:bool = Equal %low 1:i64
      %joined:i64 = )" + join +
                         R"( %half 40961:i64
      %next:i64 = Select %odd %joined %half
      %fewer:i64 = Sub %left 1:i64
      output %next %fewer
    })",
                     kMachine);
}

bool is_folded(const Function& function) {
  return test::count(fold_shift_registers(function), Op::If) > test::count(function, Op::If);
}

}  // namespace

TEST_CASE("only a linear loop with a fixed number of iterations is folded") {
  CHECK(is_folded(shift_register("Xor")));
  CHECK_FALSE(is_folded(shift_register("Or")));
  CHECK_FALSE(is_folded(shift_register("Add")));
  CHECK_FALSE(is_folded(shift_register("Xor", "%unknown")));
}

TEST_CASE("a test of one bit has a formula, and a test of two has none") {
  using namespace linear;
  const auto is_positive = [](uint64_t mask) {
    return calculate(Op::Less, word_of(0), calculate(Op::And, input_word(0), word_of(mask)));
  };
  CHECK(is_positive(0x80)[0] == input_word(0)[7]);
  CHECK_THROWS_AS(is_positive(0x81), NotLinear);
}
