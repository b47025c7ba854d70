// These wrap ownership and errors for LLVM's C API, which stays the same from one release to the
// next.
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>

#include <memory>
#include <string>

#include "support/errors.hpp"

namespace pelemay::cpu {

template <auto Dispose>
struct Disposer {
  void operator()(auto* handle) const { Dispose(handle); }
};

template <typename Ref, auto Dispose>
using Owned = std::unique_ptr<std::remove_pointer_t<Ref>, Disposer<Dispose>>;

inline std::string take_message(char* message) {
  return Owned<char*, LLVMDisposeMessage>(message).get();
}

inline void throw_on(LLVMErrorRef error) {
  if (error == nullptr) return;
  throw InternalError(Owned<char*, LLVMDisposeErrorMessage>(LLVMGetErrorMessage(error)).get());
}

}  // namespace pelemay::cpu
