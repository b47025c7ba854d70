#pragma once

#include "backend/llvm/llvm_builder.hpp"

namespace pelemay::cpu {

// An effect-free operation on `operands`, whose first has type `from`. No instruction gets a
// no-wrap flag, nor a fast-math one unless it asks. Only the lanes in `mask` pay for a libm call.
Ref emit_operation(const LlvmBuilder& out, const ir::Instruction& instruction, ir::Type from,
                   ir::Type to, const Refs& operands, Ref mask);

// Lets LLVM regroup the floats of a sum, and gives it.
Ref in_any_order(Ref sum);

// Keeps LLVM from turning a select, or a branch on several tests, into more branches.
void mark_unpredictable(Ref choice);

// Whether each lane's word is in the table at `table`: its length, then its words.
Ref emit_contains(const LlvmBuilder& out, Ref table, Ref words, Ref mask);

}  // namespace pelemay::cpu
