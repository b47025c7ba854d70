#include "backend/llvm/vector_maths.hpp"

#include <algorithm>

namespace pelemay::cpu {
namespace {

Ref lane_numbers(const LlvmBuilder& out, unsigned first, unsigned count) {
  Refs numbers;
  for (unsigned lane = 0; lane < count; ++lane)
    numbers.push_back(LLVMConstInt(out.integer_type(32), first + lane, 0));
  return LLVMConstVector(numbers.data(), count);
}

}  // namespace

// Each function is within 1 ULP, except for erfc and those that are much faster within 3.5.
std::string VectorMaths::symbol(ir::MathFn fn) const {
  constexpr std::array kRough = {"sin", "cos", "tan", "log"};
  const std::string name(name_of(fn));
  const bool is_rough = std::ranges::find(kRough, name) != kRough.end();
  return "Sleef_" + name + "d" + std::to_string(lanes_) +
         (is_rough         ? "_u35"
          : name == "erfc" ? "_u15"
                           : "_u10") +
         extension_;
}

Ref VectorMaths::call(const LlvmBuilder& out, ir::MathFn fn, const Refs& operands) const {
  if (out.count() == 1) {
    Ref call = out.library_call(name_of(fn), operands);
    offer_to_vectoriser(out, call, fn);
    return call;
  }
  if (out.count() == lanes_) return out.library_call(symbol(fn), operands);

  std::array<Ref, 2> halves{};
  for (unsigned half = 0; half < halves.size(); ++half) {
    Refs parts;
    for (Ref operand : operands) {
      parts.push_back(LLVMBuildShuffleVector(out, operand, operand,
                                             lane_numbers(out, half * lanes_, lanes_), ""));
    }
    halves[half] = out.library_call(symbol(fn), parts);
  }
  return LLVMBuildShuffleVector(out, halves[0], halves[1], lane_numbers(out, 0, out.count()), "");
}

// The vectoriser passes over a call that is no builtin, and needs the other function declared.
void VectorMaths::offer_to_vectoriser(const LlvmBuilder& out, Ref call, ir::MathFn fn) const {
  constexpr std::string_view kVariant = "vector-function-abi-variant";
  LLVMRemoveCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, attribute_kind("nobuiltin"));
  out.library_function(symbol(fn), LLVMVectorType(LLVMTypeOf(call), lanes_), arity_of(fn));
  const std::string variant = "_ZGV_LLVM_N" + std::to_string(lanes_) +
                              std::string(arity_of(fn), 'v') + "_" + std::string(name_of(fn)) +
                              "(" + symbol(fn) + ")";
  LLVMAddCallSiteAttribute(
      call, LLVMAttributeFunctionIndex,
      LLVMCreateStringAttribute(LLVMGetTypeContext(LLVMTypeOf(call)), kVariant.data(),
                                kVariant.size(), variant.data(), variant.size()));
}

}  // namespace pelemay::cpu
