#include <algorithm>
#include <map>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

class Flattening : public Rewriter {
 public:
  explicit Flattening(const Function& function) : Rewriter(function) {
    for (const Instruction& each : function.root.body) {
      if (each.op == Op::Const) constants_.insert(each.result());
    }
  }

 private:
  struct Side {
    std::map<Value, Value> sets;
    Values yields;
    Wide spent = 0;
  };

  void rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::If && loops_ > 0 && is_flat(instruction)) return flatten(instruction);
    loops_ += instruction.op == Op::Loop ? 1 : 0;
    copy(instruction);
    loops_ -= instruction.op == Op::Loop ? 1 : 0;
  }

  // The variables that it sets. Empty unless it is a few quick steps on integers.
  [[nodiscard]] std::optional<std::set<Value>> variables_of(const Region& side) const {
    constexpr int kMostSteps = 14;
    std::set<Value> variables;
    int steps = 0;
    for (const Instruction& each : side.body) {
      const bool slow = each.op == Op::Quot || each.op == Op::Rem ||
                        std::ranges::any_of(each.results, [this](Value v) {
                          return source_.type_of(v) == Type::F64;
                        });
      const bool computes = info(each.op).effect == Effect::None && !slow;
      const bool checks = each.op == Op::Check && !constants_.contains(each.operands[0]);
      if (!computes && !checks && each.op != Op::Set && each.op != Op::Spend) return std::nullopt;
      if (each.op == Op::Set) variables.insert(each.operands[0]);
      steps += computes ? 1 : 0;
    }
    return steps <= kMostSteps ? std::optional(variables) : std::nullopt;
  }

  // A side that sets other variables leaves the loop, and that is easy to predict.
  [[nodiscard]] bool is_flat(const Instruction& branch) const {
    const auto variables = variables_of(branch.regions[0]);
    const auto computes = [](const Region& side) {
      return std::ranges::any_of(side.body,
                                 [](const Instruction& each) { return !each.results.empty(); });
    };
    return variables && variables == variables_of(branch.regions[1]) &&
           std::ranges::all_of(branch.regions, computes);
  }

  Side side(const Region& region, Value skipped) {
    Side found;
    for (const Instruction& each : region.body) {
      if (each.op == Op::Set) {
        found.sets[renamed(each.operands[0])] = renamed(each.operands[1]);
      } else if (each.op == Op::Spend) {
        found.spent += each.immediate;
      } else if (each.op == Op::Check) {
        out_.effect(Op::Check, {out_.either(skipped, renamed(each.operands[0]))}, each.immediate);
      } else {
        copy(each);
      }
    }
    found.yields = renamed(region.yields);
    return found;
  }

  void flatten(const Instruction& branch) {
    const Value test = renamed(branch.operands[0]);
    const Side then = side(branch.regions[0], out_.negated(test));
    const Side otherwise = side(branch.regions[1], test);
    const auto choose = [&](Value a, Value b) {
      return out_.apply(Op::Select, {test, a, b}, kUnpredictable);
    };
    out_.effect(Op::Spend, {}, std::max(then.spent, otherwise.spent));
    for (const auto& [variable, value] : then.sets)
      out_.set(variable, choose(value, otherwise.sets.at(variable)));
    for (size_t i = 0; i < then.yields.size(); ++i)
      rename({branch.results[i]}, {choose(then.yields[i], otherwise.yields[i])});
  }

  std::set<Value> constants_;
  int loops_ = 0;
};

}  // namespace

Function flatten_branches(const Function& function) { return Flattening(function).run(); }

}  // namespace pelemay
