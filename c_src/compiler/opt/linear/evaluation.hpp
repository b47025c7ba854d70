// Symbolic execution runs a loop on formulas for bits, in place of numbers.
#pragma once

#include "compiler/analysis/definitions.hpp"
#include "compiler/opt/linear/formulas.hpp"

namespace pelemay::linear {

// This is what a loop does, so long as its inputs are naturals of kInputBits.
struct Summary {
  ir::Values inputs;
  std::vector<Word> results;
  Wide spent = 0;
  int iterations = 0;
};

// `code` ends in the loop. This is empty unless the loop's iterations are fixed, none of its checks
// can fail, and all that it computes has formulas.
std::optional<Summary> evaluate(const ir::Function& source, const ir::Definitions& definitions,
                                std::span<const ir::Instruction> code);

}  // namespace pelemay::linear
