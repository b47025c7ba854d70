#pragma once

#include "cpu/llvm.hpp"
#include "ir/ir.hpp"

namespace pelemay::cpu {

// Defines `symbol` in the module as a PelemayKernel that takes `lanes` elements a step. The code
// is vector code from the start: LLVM's own vectoriser gives up on checks, branches and calls.
LLVMValueRef emit_kernel(LLVMModuleRef module, const ir::Function& kernel,
                         const std::string& symbol, unsigned lanes);

}  // namespace pelemay::cpu
