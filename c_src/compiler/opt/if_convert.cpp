#include <algorithm>
#include <map>
#include <set>

#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/passes.hpp"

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
    Values outputs;
    Wide spent = 0;
  };

  void rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::If && loops_ > 0 && is_flat(instruction)) return flatten(instruction);
    loops_ += instruction.op == Op::Loop ? 1 : 0;
    copy(instruction);
    loops_ -= instruction.op == Op::Loop ? 1 : 0;
  }

  // The Bool variables that it sets. Empty unless it is a few quick steps on integers.
  [[nodiscard]] std::optional<std::set<Value>> flags_of(const Region& side) const {
    constexpr int kMostSteps = 14;
    std::set<Value> variables;
    int steps = 0;
    for (const Instruction& each : side.body) {
      const bool slow = each.op == Op::Quot || each.op == Op::Rem ||
                        std::ranges::any_of(each.results, [this](Value v) {
                          return source_.type_of(v) == Type::F64;
                        });
      const bool computes = (info(each.op).effect == Effect::None || each.op == Op::Get) && !slow;
      const bool checks = each.op == Op::Check && !constants_.contains(each.operands[0]);
      if (!computes && !checks && each.op != Op::Set &&
          (each.op != Op::Spend || !each.operands.empty()))
        return std::nullopt;
      const Type type = each.op == Op::Set ? source_.type_of(each.operands[0]) : Type::I64;
      if (type == Type::F64 || type == Type::Ref) return std::nullopt;
      if (type == Type::Bool) variables.insert(each.operands[0]);
      steps += computes ? 1 : 0;
    }
    return steps <= kMostSteps ? std::optional(variables) : std::nullopt;
  }

  // A side that sets other flags leaves the loop or changes its kinds, and that is easy to predict.
  [[nodiscard]] bool is_flat(const Instruction& branch) const {
    const auto flags = flags_of(branch.regions[0]);
    return flags && flags == flags_of(branch.regions[1]);
  }

  Value held(const Side& side, Value variable) {
    return side.sets.contains(variable) ? side.sets.at(variable) : out_.get(variable);
  }

  Side side(const Region& region, Value skipped) {
    Side found;
    for (const Instruction& each : region.body) {
      if (each.op == Op::Set) {
        found.sets[renamed(each.operands[0])] = renamed(each.operands[1]);
      } else if (each.op == Op::Get) {
        rename(each.results, {held(found, renamed(each.operands[0]))});
      } else if (each.op == Op::Spend) {
        found.spent += each.immediate;
      } else if (each.op == Op::Check) {
        out_.effect(Op::Check, {out_.either(skipped, renamed(each.operands[0]))}, each.immediate);
      } else {
        copy(each);
      }
    }
    found.outputs = renamed(region.outputs);
    return found;
  }

  void flatten(const Instruction& branch) {
    const Value test = renamed(branch.operands[0]);
    const Side then = side(branch.regions[0], out_.negated(test));
    const Side otherwise = side(branch.regions[1], test);
    const auto choose = [&](Value a, Value b) {
      return out_.apply(Op::Select, {test, a, b}, kUnpredictable);
    };
    out_.effect(Op::Spend, {}, (then.spent + otherwise.spent) / 2);
    std::map<Value, Value> all = then.sets;
    all.insert(otherwise.sets.begin(), otherwise.sets.end());
    for (const auto& [variable, unused] : all) {
      const Value if_taken = held(then, variable);
      out_.set(variable, choose(if_taken, held(otherwise, variable)));
    }
    for (size_t i = 0; i < then.outputs.size(); ++i)
      rename({branch.results[i]}, {choose(then.outputs[i], otherwise.outputs[i])});
  }

  std::set<Value> constants_;
  int loops_ = 0;
};

}  // namespace

Function if_convert(const Function& function) { return Flattening(function).run(); }

}  // namespace pelemay
