// A Context emits a program's uses of its PelemayContext.
#pragma once

#include "backend/llvm/llvm_builder.hpp"
#include "pelemay/program_abi.h"

namespace pelemay::cpu {

class Context {
 public:
  Context(const LlvmBuilder& out, Ref pointer);

  [[nodiscard]] Ref get(size_t offset) const {
    return out_.load(word_, out_.field(pointer_, offset));
  }
  void set(size_t offset, Ref value) const { out_.store(value, out_.field(pointer_, offset)); }
  // This gives a pointer to so many words after an address that is held as a word.
  [[nodiscard]] Ref address(Ref bits, int64_t words) const;
  // This gives the result's tag and word.
  Refs call(PelemayRuntimeCall runtime_call, Refs arguments) const;

 private:
  const LlvmBuilder& out_;
  Ref pointer_;
  LLVMTypeRef word_;
  Ref runtime_calls_;
};

}  // namespace pelemay::cpu
