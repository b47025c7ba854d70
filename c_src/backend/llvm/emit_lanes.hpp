// A LaneLoop becomes a function of its own, because the LLVM passes that suit a program would turn
// its masks into vectors of bits.
#pragma once

#include "backend/llvm/llvm_builder.hpp"

namespace pelemay::cpu {

// This emits the function and a call to it, which gives the number of iterations.
Ref emit_lanes(const LlvmBuilder& out, const ir::Function& program, const ir::Instruction& lanes,
               Refs operands, unsigned vector_bits, const OuterValue& outer);

// No LLVM pass touches those functions until this is called. It gives whether there are any.
bool release_lanes(LLVMModuleRef module);

}  // namespace pelemay::cpu
