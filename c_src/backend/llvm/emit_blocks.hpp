#pragma once

#include "backend/llvm/llvm.hpp"
#include "backend/llvm/vector_maths.hpp"
#include "compiler/ir/ir.hpp"

namespace pelemay::cpu {

// This makes `function` a PelemayKernel that takes `lanes` elements a step. The code is vector code
// from the start, because LLVM's own vectoriser refuses checks, branches and calls.
void emit_blocks(LLVMValueRef function, const ir::Function& kernel, unsigned lanes,
                 const VectorMaths& maths);

}  // namespace pelemay::cpu
