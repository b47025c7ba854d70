// These emit the pure operations, which are the same in every kind of kernel.
#pragma once

#include "backend/llvm/llvm_builder.hpp"

namespace pelemay::cpu {

// This emits a pure operation on `operands`, whose first has type `from`. No instruction gets a
// no-wrap flag, nor a fast-math one unless it asks. Only the lanes in `mask` pay for a libm call.
Ref emit_operation(const LlvmBuilder& out, const ir::Instruction& instruction, ir::Type from,
                   ir::Type to, const Refs& operands, Ref mask);

// This lets LLVM regroup the floats of a sum, and gives it.
Ref in_any_order(Ref sum);

// This attaches metadata that has no operands. "unpredictable" keeps LLVM from turning a select, or
// a branch on several tests, into more branches.
void mark(Ref instruction, std::string_view property);

// This tests whether each lane's word is in `table`, which holds its length and then its words.
Ref emit_contains(const LlvmBuilder& out, Ref table, Ref words, Ref mask);

}  // namespace pelemay::cpu
