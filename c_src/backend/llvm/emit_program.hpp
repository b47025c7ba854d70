#pragma once

#include "backend/llvm/llvm.hpp"
#include "backend/llvm/vector_maths.hpp"
#include "compiler/ir/ir.hpp"

namespace pelemay::cpu {

// This makes `function` a PelemayProgram: scalar code, with real branches and loops.
// This returns how many of the functions that it emits may be on the stack at once.
size_t emit_program(LLVMValueRef function, const ir::Function& program, unsigned vector_bits,
                    const VectorMaths& maths);

}  // namespace pelemay::cpu
