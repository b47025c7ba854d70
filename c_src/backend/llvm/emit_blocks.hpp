#pragma once

#include "backend/llvm/llvm.hpp"
#include "backend/llvm/vector_maths.hpp"
#include "compiler/ir/ir.hpp"

namespace pelemay::cpu {

// Makes `function` a PelemayKernel that takes `lanes` elements a step. The code is vector code from
// the start: LLVM's own vectoriser bails out on checks, branches and calls.
void emit_blocks(LLVMValueRef function, const ir::Function& kernel, unsigned lanes,
                 const VectorMaths& maths);

}  // namespace pelemay::cpu
