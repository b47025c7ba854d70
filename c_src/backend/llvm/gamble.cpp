#include "backend/llvm/gamble.hpp"

#include <algorithm>
#include <set>

#include "backend/llvm/operations.hpp"

namespace pelemay::cpu {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Region;

struct Survey {
  std::set<ir::Value> own;
  std::set<ir::Value> set;
  int steps = 0;

  // Gives whether some way through it can be undone. What follows a step that cannot runs only for
  // an element that passed.
  bool go_through(const Region& region) {
    return std::ranges::all_of(region.body, [this](const Instruction& each) {
      steps += each.op == Op::BitsOfRef || each.op == Op::RefOfBits ? 0 : 1;
      if (each.op == Op::Variable) own.insert(each.result());
      if (each.op == Op::Set && !own.contains(each.operands[0])) set.insert(each.operands[0]);
      if (each.op != Op::If) return Gamble::can_undo(each);
      const bool then = go_through(each.regions[0]);
      return go_through(each.regions[1]) || then;
    });
  }
};

}  // namespace

std::optional<ir::Values> Gamble::stakes_of(const Instruction& branch) {
  constexpr int kMostSteps = 160;
  constexpr size_t kMostVariables = 6;
  Survey survey;
  const bool pays = branch.results.empty() && branch.regions[1].body.empty() &&
                    survey.go_through(branch.regions[0]) && survey.steps <= kMostSteps &&
                    survey.set.size() <= kMostVariables;
  return pays ? std::optional(ir::Values(survey.set.begin(), survey.set.end())) : std::nullopt;
}

// A library call could be, but takes too long.
bool Gamble::can_undo(const Instruction& instruction) {
  constexpr std::array kOrdered = {Op::If, Op::Variable, Op::Set, Op::Spend};
  if (instruction.calls_library()) return false;
  return info(instruction.op).effect != ir::Effect::Ordered ||
         std::ranges::count(kOrdered, instruction.op) > 0;
}

Gamble::Gamble(const LlvmBuilder& out, Ref passed, Refs variables)
    : out_(out), passed_(passed), variables_(std::move(variables)), end_(out.new_block("gambled")) {
  for (Ref variable : variables_) before_.push_back(out.get(variable));
}

void Gamble::leave_unless_passed() const {
  out_.if_then(LLVMBuildNot(out_, passed_, ""), [this] { LLVMBuildBr(out_, end_); });
}

void Gamble::end() const {
  LLVMBuildBr(out_, end_);
  LLVMPositionBuilderAtEnd(out_, end_);
  for (size_t i = 0; i < variables_.size(); ++i) {
    Ref chosen = LLVMBuildSelect(out_, passed_, out_.get(variables_[i]), before_[i], "");
    mark_unpredictable(chosen);
    out_.store(chosen, variables_[i]);
  }
}

}  // namespace pelemay::cpu
