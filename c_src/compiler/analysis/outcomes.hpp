// Outcomes evaluates Bools in three-valued logic: it finds those that some assumptions decide.
#pragma once

#include <map>

#include "compiler/analysis/definitions.hpp"

namespace pelemay::ir {

class Outcomes {
 public:
  explicit Outcomes(const Definitions& definitions) : definitions_(&definitions) {}

  void assume(Value test, bool outcome) {
    std::erase_if(known_, [](const auto& each) { return !each.second; });
    known_[test] = outcome;
    const Instruction& definition = definitions_->of(test);
    if (definition.op == Op::Not) assume(definition.operands[0], !outcome);
    if (definition.op != (outcome ? Op::And : Op::Or)) return;
    for (const Value operand : definition.operands) assume(operand, outcome);
  }

  std::optional<bool> of(Value test) {
    if (!known_.contains(test)) known_.emplace(test, evaluate(test));
    return known_[test];
  }

 private:
  std::optional<bool> evaluate(Value test) {
    const Op op = definitions_->of(test).op;
    const Values in = definitions_->sources(test);
    if (op == Op::Const) return definitions_->constant(test) != 0;
    if (op == Op::Not) {
      const auto operand = of(in[0]);
      return operand ? std::optional(!*operand) : std::nullopt;
    }
    if (op == Op::And || op == Op::Or) {
      const bool decisive = op == Op::Or;
      if (of(in[0]) == decisive || of(in[1]) == decisive) return decisive;
      return of(in[0]) == of(in[1]) ? of(in[0]) : std::nullopt;
    }
    if (op != Op::If && op != Op::Select) return std::nullopt;
    if (const auto outcome = of(in[0])) return of(in[*outcome ? 1 : 2]);
    return of(in[1]) == of(in[2]) ? of(in[1]) : std::nullopt;
  }

  const Definitions* definitions_;
  std::map<Value, std::optional<bool>> known_;
};

}  // namespace pelemay::ir
