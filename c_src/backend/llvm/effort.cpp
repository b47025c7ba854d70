#include "backend/llvm/effort.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace pelemay::cpu {
namespace {

template <typename Weight>
std::vector<size_t> totals_of(LLVMModuleRef module, const Weight& weight) {
  std::vector<size_t> totals;
  for (auto* function = LLVMGetFirstFunction(module); function != nullptr;
       function = LLVMGetNextFunction(function)) {
    size_t& total = totals.emplace_back();
    for (auto* block = LLVMGetFirstBasicBlock(function); block != nullptr;
         block = LLVMGetNextBasicBlock(block)) {
      for (auto* each = LLVMGetFirstInstruction(block); each != nullptr;
           each = LLVMGetNextInstruction(each))
        total += weight(each);
    }
  }
  return totals;
}

// The heavy instructions are those on which some pass takes quadratic time. A division is split
// into lanes, and then into blocks or a long chain; a call of libm and a phi lengthen live ranges.
size_t effort_of(LLVMValueRef instruction) {
  constexpr size_t kDivision = 60;
  constexpr size_t kLaneOfDivision = 20;
  constexpr size_t kLibraryCall = 60;
  LLVMTypeRef type = LLVMTypeOf(instruction);
  switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMSDiv:
    case LLVMUDiv:
    case LLVMSRem:
    case LLVMURem:
      return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? kLaneOfDivision * LLVMGetVectorSize(type)
                                                         : kDivision;
    case LLVMPHI: return 1 + LLVMCountIncoming(instruction);
    case LLVMCall: {
      LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(instruction));
      return callee != nullptr && LLVMGetIntrinsicID(callee) == 0 ? kLibraryCall : 1;
    }
    default: return 1;
  }
}

}  // namespace

size_t count_instructions(LLVMModuleRef module) {
  const std::vector<size_t> counts = totals_of(module, [](LLVMValueRef) { return 1; });
  return std::accumulate(counts.begin(), counts.end(), size_t{0});
}

size_t effort_to_optimise(LLVMModuleRef module) {
  return std::ranges::max(totals_of(module, effort_of));
}

}  // namespace pelemay::cpu
