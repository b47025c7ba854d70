#include "backend/llvm/context.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

namespace pelemay::cpu {
namespace {

// The code around these calls is laid out of the way, and gets no registers.
constexpr std::array kSeldomCalled = {
    pelemay_key_place,     pelemay_bail_out,     pelemay_grow_heap, pelemay_new_segment,
    pelemay_join_segments, pelemay_update_map,   pelemay_big,       pelemay_grow_frames,
    pelemay_spill_terms,   pelemay_refill_terms, pelemay_grow_bits};

}  // namespace

Context::Context(const LlvmBuilder& out, Ref pointer, const std::vector<size_t>& cached)
    : out_(out), pointer_(pointer), word_(out.scalar(ir::Type::I64)) {
  for (const size_t offset : cached) cached_.emplace(offset, out.variable(get(offset)));
}

Ref Context::get(size_t offset) const {
  return cached_.contains(offset) ? out_.get(cached_.at(offset))
                                  : out_.load(word_, out_.field(pointer_, offset));
}

void Context::set(size_t offset, Ref value) const {
  out_.store(value, cached_.contains(offset) ? cached_.at(offset) : out_.field(pointer_, offset));
}

void Context::flush() const {
  for (const auto& [offset, variable] : cached_)
    out_.store(out_.get(variable), out_.field(pointer_, offset));
}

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
  Ref callee = out_.load(LLVMTypeOf(pointer_),
                         address(get(offsetof(PelemayContext, runtime_calls)), runtime_call));
  flush();
  Ref result = LLVMBuildCall2(out_, type, callee, arguments.data(), arguments.size(), "");
  if (std::ranges::count(kSeldomCalled, runtime_call) > 0)
    LLVMAddCallSiteAttribute(result, LLVMAttributeFunctionIndex, attribute(result, "cold"));
  return finish_call(result);
}

Refs Context::invoke(Ref procedure, Refs arguments) const {
  arguments.insert(arguments.begin(), pointer_);
  flush();
  Ref result = out_.call(procedure, arguments);
  LLVMSetInstructionCallConv(result, LLVMGetFunctionCallConv(procedure));
  return finish_call(result);
}

Refs Context::finish_call(Ref call) const {
  for (const auto& [offset, variable] : cached_)
    out_.store(out_.load(word_, out_.field(pointer_, offset)), variable);
  Refs fields;
  for (unsigned i = 0; i < LLVMCountStructElementTypes(LLVMTypeOf(call)); ++i)
    fields.push_back(LLVMBuildExtractValue(out_, call, i, ""));
  return fields;
}

}  // namespace pelemay::cpu
