// The code of a Lanes instruction, which is a function of its own: the passes that suit a program
// would turn its masks into vectors of bits.
#pragma once

#include "backend/llvm/llvm_builder.hpp"

namespace pelemay::cpu {

// `outer` gives a value from before it, and `operands` are its own.
Ref emit_lanes(const LlvmBuilder& out, const ir::Function& program, const ir::Instruction& lanes,
               Refs operands, unsigned vector_bits, const std::function<Ref(ir::Value)>& outer);

// Until this, no pass touches those functions. Gives whether there are any.
bool release_lanes(LLVMModuleRef module);

}  // namespace pelemay::cpu
