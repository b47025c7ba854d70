#include "backend/llvm/vector_checks.hpp"

namespace pelemay::cpu {
namespace {

bool is_magnitude(Ref value) {
  constexpr std::string_view kName = "llvm.fabs";
  return LLVMIsAIntrinsicInst(value) != nullptr &&
         LLVMGetIntrinsicID(LLVMGetCalledValue(value)) ==
             LLVMLookupIntrinsicID(kName.data(), kName.size());
}

unsigned bits_of_float(LLVMTypeRef type) {
  const LLVMTypeKind kind = LLVMGetTypeKind(type);
  return kind == LLVMDoubleTypeKind ? 64 : kind == LLVMFloatTypeKind ? 32 : 16;
}

}  // namespace

void VectorChecks::require(Ref holds) {
  if (LLVMIsABinaryOperator(holds) != nullptr && LLVMGetInstructionOpcode(holds) == LLVMAnd) {
    require(LLVMGetOperand(holds, 0));
    require(LLVMGetOperand(holds, 1));
    return;
  }
  Ref failure = failure_of_comparison(holds);
  gather(failure != nullptr ? failure : LLVMBuildNot(out_, holds, ""));
}

// This is null unless the comparison bounds a float's magnitude, whose bits are in order, or a
// narrow integer.
Ref VectorChecks::failure_of_comparison(Ref comparison) const {
  if (LLVMIsACmpInst(comparison) == nullptr) return nullptr;
  Ref left = LLVMGetOperand(comparison, 0);
  Ref right = LLVMGetOperand(comparison, 1);

  if (LLVMIsAICmpInst(comparison) != nullptr) {
    if (LLVMGetICmpPredicate(comparison) != LLVMIntSLE ||
        LLVMGetIntTypeWidth(LLVMTypeOf(left)) > 32)
      return nullptr;
    // It may also fail where the difference overflows, which costs only speed.
    Ref difference = LLVMBuildSub(out_, right, left, "");
    return LLVMBuildOr(out_, difference,
                       LLVMBuildAnd(out_, right, LLVMBuildNot(out_, left, ""), ""), "");
  }

  if (LLVMGetFCmpPredicate(comparison) != LLVMRealOLT || !is_magnitude(left) ||
      LLVMIsAConstantFP(right) == nullptr)
    return nullptr;
  LLVMBool rounded = 0;
  if (!(LLVMConstRealGetDouble(right, &rounded) > 0)) return nullptr;
  LLVMTypeRef word = out_.integer_type(bits_of_float(LLVMTypeOf(left)));
  Ref greatest =
      LLVMBuildSub(out_, LLVMBuildBitCast(out_, right, word, ""), LLVMConstInt(word, 1, 0), "");
  return LLVMBuildSub(out_, greatest, LLVMBuildBitCast(out_, left, word, ""), "");
}

void VectorChecks::gather(Ref word) {
  Ref& variable = gathered_[LLVMGetIntTypeWidth(LLVMTypeOf(word))];
  if (variable == nullptr) variable = out_.slot(LLVMTypeOf(word));
  out_.store(LLVMBuildOr(out_, out_.get(variable), word, ""), variable);
}

Ref VectorChecks::all_held(LLVMBasicBlockRef preheader) {
  LLVMBasicBlockRef after = LLVMGetInsertBlock(out_);
  LLVMPositionBuilderBefore(out_, LLVMGetBasicBlockTerminator(preheader));
  for (const auto& [bits, variable] : gathered_)
    out_.store(LLVMConstNull(out_.integer_type(bits)), variable);
  LLVMPositionBuilderAtEnd(out_, after);

  Ref held = out_.scalar_constant(ir::Type::Bool, 1);
  for (const auto& [bits, variable] : gathered_)
    held = LLVMBuildAnd(
        out_, held,
        out_.compare(LLVMIntSGE, out_.get(variable), LLVMConstNull(out_.integer_type(bits))), "");
  return held;
}

}  // namespace pelemay::cpu
