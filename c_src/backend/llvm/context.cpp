#include "backend/llvm/context.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

namespace pelemay::cpu {
namespace {

// The code around these calls is laid out of the way, and gets no registers.
constexpr std::array kSeldomCalled = {
    pelemay_key_place,    pelemay_grow_heap, pelemay_new_segment, pelemay_join_segments,
    pelemay_update_map,   pelemay_big,       pelemay_grow_frames, pelemay_spill_terms,
    pelemay_refill_terms, pelemay_grow_bits};

}  // namespace

Context::Context(const LlvmBuilder& out, Ref pointer)
    : out_(out),
      pointer_(pointer),
      word_(out.scalar(ir::Type::I64)),
      runtime_calls_(out.load(LLVMTypeOf(pointer),
                              out.field(pointer, offsetof(PelemayContext, runtime_calls)))) {}

Ref Context::address(Ref bits, int64_t words) const {
  return out_.at(word_, LLVMBuildIntToPtr(out_, bits, LLVMTypeOf(pointer_), ""), out_.word(words));
}

Refs Context::call(PelemayRuntimeCall runtime_call, Refs arguments) const {
  arguments.insert(arguments.begin(), pointer_);
  std::vector<LLVMTypeRef> parameters;
  for (Ref argument : arguments) parameters.push_back(LLVMTypeOf(argument));
  std::array pair = {word_, word_};
  LLVMTypeRef both =
      LLVMStructTypeInContext(LLVMGetTypeContext(word_), pair.data(), pair.size(), 0);
  LLVMTypeRef type = LLVMFunctionType(both, parameters.data(), parameters.size(), 0);
  Ref callee =
      out_.load(LLVMTypeOf(pointer_), out_.at(word_, runtime_calls_, out_.word(runtime_call)));
  Ref result = LLVMBuildCall2(out_, type, callee, arguments.data(), arguments.size(), "");
  if (std::ranges::count(kSeldomCalled, runtime_call) > 0)
    LLVMAddCallSiteAttribute(result, LLVMAttributeFunctionIndex, attribute(result, "cold"));
  return {LLVMBuildExtractValue(out_, result, 0, ""), LLVMBuildExtractValue(out_, result, 1, "")};
}

}  // namespace pelemay::cpu
