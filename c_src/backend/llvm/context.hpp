// A Context emits a function's uses of its PelemayContext, and its calls.
#pragma once

#include <map>

#include "backend/llvm/llvm_builder.hpp"
#include "pelemay/program_abi.h"

namespace pelemay::cpu {

class Context {
 public:
  // The fields at the `cached` offsets are kept in registers between calls.
  Context(const LlvmBuilder& out, Ref pointer, const std::vector<size_t>& cached);

  [[nodiscard]] Ref get(size_t offset) const;
  void set(size_t offset, Ref value) const;
  // `flush` must come before the function returns.
  void flush() const;
  // This gives a pointer to so many words after an address that is held as a word.
  [[nodiscard]] Ref address(Ref bits, int64_t words) const;

  // These pass the context first, and give the fields of the result.
  Refs call(PelemayRuntimeCall runtime_call, Refs arguments) const;
  Refs invoke(Ref procedure, Refs arguments) const;

 private:
  Refs finish_call(Ref call) const;

  const LlvmBuilder& out_;
  Ref pointer_;
  LLVMTypeRef word_;
  std::map<size_t, Ref> cached_;
};

}  // namespace pelemay::cpu
