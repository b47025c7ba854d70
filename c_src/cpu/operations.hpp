#pragma once

#include "cpu/lanes.hpp"

namespace pelemay::cpu {

// An effect-free operation on `operands`, whose first has type `from`. No instruction gets a
// fast-math or no-wrap flag. Only the lanes in `mask` pay for a libm call.
Ref emit_operation(const Lanes& out, const ir::Instruction& instruction, ir::Type from, ir::Type to,
                   const Refs& operands, Ref mask);

// Keeps LLVM from turning a select, or a branch on several tests, into more branches.
void mark_unpredictable(Ref choice);

// Whether each lane's word is in the table at `table`: its length, then its words.
Ref emit_contains(const Lanes& out, Ref table, Ref words, Ref mask);

}  // namespace pelemay::cpu
