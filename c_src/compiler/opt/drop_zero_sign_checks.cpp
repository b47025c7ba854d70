// Some releases of OTP give either zero for -(0.0), so native code checks for it. This backward
// demand analysis drops the check where a zero's sign cannot reach the result, which keeps
// `:math.exp(-x * x)` native at x = 0.0.
//
//     %1 = Neg %0
//     Check[zero_sign] (IsNotMinusZero %1)       =>       %1 = Neg %0
//     %2 = Math[exp] %1                                   %2 = Math[exp] %1
#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/analysis/definitions.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

class SignAnalysis {
 public:
  explicit SignAnalysis(const Function& function) : definitions(function) { region(function.root); }

  Definitions definitions;

  [[nodiscard]] bool matters(Value value) const { return matters_.contains(value); }

 private:
  void region(const Region& region) {
    for (const Instruction& instruction : region.body | std::views::reverse) {
      for (const Region& inner : instruction.regions) {
        for (size_t i = 0; i < inner.outputs.size(); ++i) {
          if (instruction.op != Op::If || matters(instruction.results[i]))
            matters_.insert(inner.outputs[i]);
        }
        this->region(inner);
      }
      if (shows_sign(instruction)) {
        matters_.insert(instruction.operands.begin(), instruction.operands.end());
      }
    }
  }

  [[nodiscard]] bool shows_sign(const Instruction& instruction) const {
    constexpr std::array kEvenAtZero = {"exp", "cos", "cosh", "acos", "erfc"};
    switch (instruction.op) {
      case Op::Less:
      case Op::LessEqual:
      case Op::Equal:
      case Op::IsFinite:
      case Op::Abs:
      case Op::Convert:
      case Op::IsNotMinusZero:
      case Op::Sum: return false;  // A sum starts at +0.0, and so never reaches -0.0.
      case Op::Add:
      case Op::Sub:
        return matters(instruction.result()) &&
               std::ranges::none_of(instruction.operands, [this](Value operand) {
                 return to_double(definitions.constant(operand).value_or(0)) != 0;
               });
      case Op::Mul:
      case Op::Div:
      case Op::Neg:
      case Op::Select: return matters(instruction.result());
      case Op::Math:
        if (!instruction.calls_library()) return matters(instruction.result());
        return std::ranges::find(kEvenAtZero, name_of(instruction.math())) == kEvenAtZero.end();
      default: return true;
    }
  }

  std::set<Value> matters_;
};

}  // namespace

Function drop_zero_sign_checks(const Function& function) {
  const SignAnalysis signs(function);
  Function dropped = function;
  const auto drop_from = [&signs](Region& region) {
    std::erase_if(region.body, [&signs](const Instruction& instruction) {
      if (instruction.op != Op::Check) return false;
      const Instruction& test = signs.definitions.of(instruction.operands[0]);
      return test.op == Op::IsNotMinusZero && !signs.matters(test.operands[0]);
    });
  };
  drop_from(dropped.root);
  walk(dropped.root, [&](Instruction& owner) { std::ranges::for_each(owner.regions, drop_from); });
  return dropped;
}

}  // namespace pelemay
