// Keeps `:math.exp(-x * x)` native at x = 0.0 on a VM where the sign of -(0.0) is not settled.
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
  explicit SignAnalysis(const Function& function) {
    walk(function.root, [&](const Instruction& instruction) {
      if (instruction.op == Op::Const && function.type_of(instruction.result()) == Type::F64 &&
          to_double(instruction.immediate) != 0.0) {
        nonzero_.insert(instruction.result());
      }
    });
    region(function.root);
  }

  [[nodiscard]] bool matters(Value value) const { return matters_.contains(value); }

 private:
  void region(const Region& region) {
    for (const Instruction& instruction : region.body | std::views::reverse) {
      for (const Region& inner : instruction.regions) {
        for (size_t i = 0; i < instruction.results.size(); ++i) {
          if (matters(instruction.results[i])) matters_.insert(inner.outputs[i]);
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
               std::ranges::none_of(instruction.operands,
                                    [this](Value operand) { return nonzero_.contains(operand); });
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

  std::set<Value> nonzero_;
  std::set<Value> matters_;
};

}  // namespace

Function drop_zero_sign_checks(const Function& function) {
  const SignAnalysis signs(function);
  const Definitions definitions(function);
  Function dropped = function;
  walk(dropped.root, [&](Instruction& owner) {
    for (Region& region : owner.regions) {
      std::erase_if(region.body, [&](const Instruction& instruction) {
        if (instruction.op != Op::Check) return false;
        const Instruction& test = definitions.of(instruction.operands[0]);
        return test.op == Op::IsNotMinusZero && !signs.matters(test.operands[0]);
      });
    }
  });
  return dropped;
}

}  // namespace pelemay
