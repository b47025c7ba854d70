// Check elimination drops the finiteness check of a float whose infinity or NaN would surely reach
// a later check. The bailout then has the line of the later one.
//
//     %1 = Mul %0 %0
//     Check (IsFinite %1)                %1 = Mul %0 %0
//     %2 = Add %1 %0            =>       %2 = Add %1 %0
//     Check (IsFinite %2)                Check (IsFinite %2)
#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "compiler/analysis/definitions.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

// These are the operands whose infinity or NaN makes the result infinite or NaN too.
Values infecting_operands(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Neg:
    case Op::Abs: return instruction.operands;
    case Op::Div: return {instruction.operands[0]};
    case Op::Math: return instruction.calls_library() ? Values{} : instruction.operands;
    default: return {};
  }
}

bool may_not_end(const Instruction& instruction) {
  return instruction.op == Op::Loop || instruction.op == Op::Recursion ||
         instruction.op == Op::Recur || instruction.op == Op::Invoke ||
         std::ranges::any_of(instruction.regions, [](const Region& inner) {
           return std::ranges::any_of(inner.body, may_not_end);
         });
}

class Deferral {
 public:
  Deferral(const Function& function, Width width)
      : function_(function), definitions_(function), is_widest_(width == Width::Double) {}

  // `caught` has each value that fails a later check if it is not finite, with that check's
  // operand. What a branch adds holds only for the elements that take it, so each branch gets a
  // copy.
  void region(Region& region, std::map<Value, Value> caught) {
    std::vector<Instruction> kept;
    for (Instruction& instruction : region.body | std::views::reverse) {
      if (instruction.op == Op::Check && is_redundant(instruction, caught)) continue;
      // A loop may never end, or leave a later check far behind.
      if (may_not_end(instruction)) caught.clear();
      for (Region& inner : instruction.regions) {
        std::map<Value, Value> inherited = caught;
        // The total of each of a Vector's reductions is tested after it.
        for (size_t i = 0; i < inner.outputs.size(); ++i) {
          if (instruction.op == Op::Vector) inherited.try_emplace(inner.outputs[i]);
          if (instruction.op == Op::If && caught.contains(instruction.results[i]))
            inherited.try_emplace(inner.outputs[i], caught.at(instruction.results[i]));
        }
        this->region(inner, std::move(inherited));
      }
      const auto later = caught.find(instruction.results.empty() ? Value{} : instruction.result());
      for (const Value operand : caught_by(instruction, later != caught.end()))
        caught.try_emplace(operand, later != caught.end() ? later->second : Value{});
      kept.push_back(std::move(instruction));
    }
    region.body.assign(std::move_iterator(kept.rbegin()), std::move_iterator(kept.rend()));
  }

  // A check that stands for a limit of native code too can no longer say that the code raises.
  std::map<Value, Wide> inherited_reasons;

 private:
  bool is_redundant(const Instruction& check, std::map<Value, Value>& caught) {
    const Instruction& test = definitions_.of(check.operands[0]);
    if (test.op != Op::IsFinite) return false;
    const auto [later, is_last] = caught.try_emplace(test.operands[0], test.result());
    if (is_last || test.immediate != 0) return false;
    if (check.bailout().reason != BailoutReason::Raises)
      inherited_reasons[later->second] = check.immediate;
    return true;
  }

  [[nodiscard]] Values caught_by(const Instruction& instruction, bool checked) const {
    // The runtime checks a float sum when the block is done.
    if (instruction.op == Op::Sum && function_.type_of(instruction.operands[0]) == Type::F64) {
      return instruction.operands;
    }
    // A conversion to an integer fails as too wide, and the widest kernel then finds the true
    // reason.
    if (!is_widest_ && instruction.op == Op::Convert &&
        function_.type_of(instruction.result()) == Type::Int)
      return instruction.operands;
    return checked ? infecting_operands(instruction) : Values{};
  }

  const Function& function_;
  Definitions definitions_;
  bool is_widest_;
};

// A guard has no checks, but a chain of Ands, each of a new test and all those before it. This
// drops the earlier tests that the new one implies.
void shorten_guards(Function& function) {
  std::map<Value, std::set<Value>> infected_by;
  std::set<Value> joined;
  walk(function.root, [&](const Instruction& each) {
    if (each.op == Op::And) joined.insert(each.operands.begin(), each.operands.end());
  });
  std::set<Value> in_guards;
  // This has the floats of each Bool that is nothing but tests of them.
  std::map<Value, std::set<Value>> tests_only;
  walk(function.root, [&](Instruction& each) {
    if (each.results.size() != 1) return;
    const Value result = each.result();
    if (function.type_of(result) == Type::F64) {
      for (const Value operand : infecting_operands(each)) {
        if (!in_guards.contains(operand)) continue;
        infected_by[result].insert(infected_by[operand].begin(), infected_by[operand].end());
        infected_by[result].insert(operand);
      }
    }
    if (each.op == Op::IsFinite) {
      if (joined.contains(result)) in_guards.insert(each.operands[0]);
      if (each.immediate == 0) tests_only[result] = {each.operands[0]};
    }
    if (each.op != Op::And || !tests_only.contains(each.operands[0]) ||
        !tests_only.contains(each.operands[1]))
      return;

    std::set<Value> earlier = tests_only[each.operands[0]];
    const std::set<Value> later = tests_only[each.operands[1]];
    for (const Value real : later)
      std::erase_if(earlier, [&](Value other) { return infected_by[real].contains(other); });
    if (earlier.empty()) each.operands[0] = each.operands[1];
    earlier.insert(later.begin(), later.end());
    tests_only[result] = earlier;
  });
}

}  // namespace

Function defer_finite_checks(const Function& function, const Specialisation& specialisation) {
  Function deferred = function;
  shorten_guards(deferred);
  Deferral deferral(function, specialisation.signature.width);
  deferral.region(deferred.root, {});
  walk(deferred.root, [&](Instruction& each) {
    if (each.op != Op::Check || each.bailout().reason != BailoutReason::Raises) return;
    const auto reason = deferral.inherited_reasons.find(each.operands[0]);
    if (reason != deferral.inherited_reasons.end()) each.immediate = reason->second;
  });
  return deferred;
}

}  // namespace pelemay
