// These analyses go from a value to its definition, and from an instruction to what it captures.
#pragma once

#include <optional>
#include <set>

#include "compiler/ir/ir.hpp"

namespace pelemay::ir {

class Definitions {
 public:
  explicit Definitions(const Function& function);

  // A parameter's definition is the instruction that carries it.
  [[nodiscard]] const Instruction& of(Value value) const { return *all_.at(value.id); }
  [[nodiscard]] std::optional<Wide> constant(Value value) const {
    return of(value).op == Op::Const ? std::optional(of(value).immediate) : std::nullopt;
  }
  // For a result of an If, this gives what one side outputs for it.
  [[nodiscard]] Value output_for(Value result, size_t side) const;
  // These are the values that `value` is computed from, including the test and outputs of an If.
  [[nodiscard]] Values sources(Value value) const;

 private:
  std::vector<const Instruction*> all_;
};

// These are the values that the instruction's regions use, and that are defined outside it.
std::set<Value> free_values(const Instruction& owner);

}  // namespace pelemay::ir
