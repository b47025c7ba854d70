// A program's PelemayContext, as its code sees it.
#pragma once

#include "backend/llvm/llvm_builder.hpp"
#include "pelemay/program_abi.h"

namespace pelemay::cpu {

class Context {
 public:
  Context(const LlvmBuilder& out, Ref pointer);

  [[nodiscard]] Ref get(size_t offset) const { return out_.load(word_, field(offset)); }
  void set(size_t offset, Ref value) const { out_.store(value, field(offset)); }
  // So many words after an address that is held as a word.
  [[nodiscard]] Ref address(Ref bits, int64_t words) const;
  // Gives the result's tag and word.
  Refs call(PelemayRuntimeCall runtime_call, Refs arguments) const;

 private:
  [[nodiscard]] Ref field(size_t offset) const;

  const LlvmBuilder& out_;
  Ref pointer_;
  LLVMTypeRef word_;
  Ref runtime_calls_;
};

}  // namespace pelemay::cpu
