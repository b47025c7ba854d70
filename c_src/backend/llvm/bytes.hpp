#pragma once

#include "backend/llvm/llvm_builder.hpp"
#include "compiler/ir/formats.hpp"

namespace pelemay::cpu {

// These access an integer of whole bytes, `offset` bytes after an aligned place in a bitstring.
Ref load_bytes(const LlvmBuilder& out, Ref place, Ref offset, ir::Format format);
void store_bytes(const LlvmBuilder& out, Ref place, Ref offset, ir::Format format, Ref word);

}  // namespace pelemay::cpu
