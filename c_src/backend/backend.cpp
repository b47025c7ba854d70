#include "backend/backend.hpp"

#include <dlfcn.h>

#include "support/errors.hpp"

namespace pelemay {

std::unique_ptr<Backend> open_backend(const std::string& path, const std::string& cpu,
                                      const std::string& triple) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* create = library == nullptr ? nullptr : dlsym(library, kCreateBackendSymbol);
  if (create == nullptr) throw InternalError(dlerror());
  return std::unique_ptr<Backend>(
      reinterpret_cast<CreateBackend>(create)(cpu.c_str(), triple.c_str()));
}

}  // namespace pelemay
