// Runs code on formulas for bits, in place of numbers.
#pragma once

#include <map>
#include <set>

#include "compiler/ir/ir.hpp"
#include "compiler/opt/linear/formulas.hpp"

namespace pelemay::linear {

// What some code does, so long as its inputs are naturals of kInputBits.
struct Outcome {
  struct Input {
    ir::Value value;
    bool is_variable;
    bool operator==(const Input&) const = default;
  };

  std::vector<Input> inputs;
  std::map<ir::Value, Word> held;  // by the variables from before it that it sets
  Wide spent = 0;
  int iterations = 0;
};

// `constants` has the values that are such, and the variables that hold one before `loop`. Empty
// unless its rounds are fixed, none of its checks can fail, and all that it computes has formulas.
std::optional<Outcome> evaluate(const ir::Function& source, const ir::Instruction& loop,
                                const std::map<ir::Value, Wide>& constants);

}  // namespace pelemay::linear
