#pragma once

#include "cpu/llvm.hpp"
#include "ir/ir.hpp"

namespace pelemay::cpu {

// Makes `function` a PelemayProgram: scalar code, with real branches and loops.
void emit_program(LLVMValueRef function, const ir::Function& program, unsigned vector_bits);

}  // namespace pelemay::cpu
