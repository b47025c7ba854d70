// A SharedLibrary is found at run time, so Pelemay loads without it. It is never unloaded.
#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <string>

#include "support/errors.hpp"

namespace pelemay {

class SharedLibrary {
 public:
  // The constructor takes the first name that loads, or throws InternalError.
  SharedLibrary(std::initializer_list<std::string> names) {
    std::string first_fault;
    for (const std::string& name : names) {
      handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (first_fault.empty()) first_fault = dlerror();
    }
    throw InternalError(first_fault);
  }

  // If the symbol is missing, `find` returns null and `function` throws InternalError.
  [[nodiscard]] void* find(const char* symbol) const { return dlsym(handle_, symbol); }

  template <typename Function>
  [[nodiscard]] Function* function(const char* symbol) const {
    void* const address = find(symbol);
    if (address == nullptr) throw InternalError(dlerror());
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace pelemay
