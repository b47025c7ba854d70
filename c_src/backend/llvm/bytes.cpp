#include "backend/llvm/bytes.hpp"

namespace pelemay::cpu {
namespace {

Ref address_of(const LlvmBuilder& out, Ref place, Ref offset) {
  LLVMTypeRef pointer = LLVMPointerTypeInContext(LLVMGetTypeContext(LLVMTypeOf(place)), 0);
  Ref first = LLVMBuildIntToPtr(out, LLVMBuildLShr(out, place, out.word(3), ""), pointer, "");
  return LLVMBuildInBoundsGEP2(out, out.integer_type(8), first, &offset, 1, "");
}

// This converts between the host's byte order and the format's. LLVM swaps only an even number of
// bytes.
Ref reordered(const LlvmBuilder& out, Ref value, ir::Format format) {
  if (format.size == 8 || format.little == (std::endian::native == std::endian::little))
    return value;
  if (format.size % 16 == 0) return out.intrinsic("bswap", {value});
  Ref swapped = out.intrinsic("bswap", {LLVMBuildZExt(out, value, out.integer_type(64), "")});
  return LLVMBuildTrunc(out, LLVMBuildLShr(out, swapped, out.word(64 - format.size), ""),
                        LLVMTypeOf(value), "");
}

}  // namespace

Ref load_bytes(const LlvmBuilder& out, Ref place, Ref offset, ir::Format format) {
  Ref value = out.load(out.integer_type(format.size), address_of(out, place, offset));
  return LLVMBuildIntCast2(out, reordered(out, value, format), out.integer_type(64),
                           format.is_signed ? 1 : 0, "");
}

void store_bytes(const LlvmBuilder& out, Ref place, Ref offset, ir::Format format, Ref word) {
  Ref value = LLVMBuildTrunc(out, word, out.integer_type(format.size), "");
  out.store(reordered(out, value, format), address_of(out, place, offset));
}

}  // namespace pelemay::cpu
