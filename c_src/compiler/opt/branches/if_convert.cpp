// This pass if-converts the short branches on integers in a program's loops, as in a step of a CRC
// or of a binary GCD. They are hard to predict, and LLVM keeps them for the sake of their checks.
//
//     %3 = If %0 {                         %2 = Xor %1 7:i64
//       %2 = Xor %1 7:i64         =>       %3 = Select.unpredictable %0 %2 %1
//       output %2
//     } { output %1 }
#include <algorithm>

#include "compiler/analysis/definitions.hpp"
#include "compiler/opt/branches/if_converter.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

class ShortBranches : public IfConverter {
 public:
  explicit ShortBranches(const Function& function) : IfConverter(function), definitions_(function) {
    select_flags_ = kUnpredictable;
  }

 private:
  void rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::If && loops_ > 0 &&
        !steering_.contains(plain(instruction.operands[0])) && is_short(instruction.regions[0]) &&
        is_short(instruction.regions[1]))
      return convert(instruction, renamed(instruction.operands[0]));
    if (instruction.op != Op::Loop) return IfConverter::rewrite(instruction);

    for (const Value value : instruction.parameters) note_steering(value);
    for (const Value value : instruction.next()) note_steering(value);
    ++loops_;
    copy(instruction);
    --loops_;
  }

  // A Bool that a loop carries ends the loop or gives the kind of a value. It seldom changes, so
  // the tests that decide it are easy to predict.
  void note_steering(Value value) {
    if (source_.type_of(value) != Type::Bool || !steering_.insert(value).second) return;
    for (const Value source : definitions_.sources(value)) note_steering(source);
  }

  [[nodiscard]] Value plain(Value test) const {
    return definitions_.of(test).op == Op::Not ? definitions_.of(test).operands[0] : test;
  }

  [[nodiscard]] bool is_short(const Region& side) const {
    constexpr size_t kMostSteps = 12;
    const auto is_quick = [this](const Instruction& each) {
      if (each.op == Op::Check) return !definitions_.constant(each.operands[0]);
      if (each.op == Op::Spend) return each.operands.empty();
      return info(each.op).is_pure() && each.op != Op::Quot && each.op != Op::Rem &&
             source_.type_of(each.result()) != Type::F64;
    };
    return std::ranges::all_of(side.body, is_quick) &&
           count_if(side, [](const auto& each) { return info(each.op).is_pure(); }) <= kMostSteps;
  }

  Definitions definitions_;
  std::set<Value> steering_;
  int loops_ = 0;
};

}  // namespace

Function if_convert(const Function& function) { return ShortBranches(function).run(); }

}  // namespace pelemay
