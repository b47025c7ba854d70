// A Backend turns machine-level IR into code for a CPU. The LLVM one is a library of its own, so
// that nothing else links LLVM. Only the compile thread calls it, and it fails by throwing a
// std::exception.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "compiler/ir/ir.hpp"
#include "support/shared_library.hpp"

namespace pelemay {

struct LoadedCode {
  void* entry = nullptr;        // a PelemayKernel or a PelemayProgram
  std::shared_ptr<void> owner;  // The code is unloaded with the last copy of this.
  // Each function has a line "ADDRESS SIZE NAME", as in a `perf` map. The entry's name is empty.
  std::string symbols;
};

struct Target {
  std::string name;
  int vector_bits = 0;
  std::string identity;  // everything besides the IR that decides the machine code
  bool has_vector_maths = false;
  std::string compiler;
};

class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual Target target() const = 0;
  [[nodiscard]] virtual int lanes(const ir::Function& kernel) const = 0;

  // `compile` returns an object file that defines `symbol`. It appends the LLVM IR and the assembly
  // to `dump`, unless that is null.
  virtual std::string compile(const ir::Function& kernel, const std::string& symbol,
                              std::string* dump) = 0;
  virtual LoadedCode load(std::string_view object, const std::string& symbol) = 0;
};

// `open_backend` loads a back end's library for good. `cpu` is an LLVM CPU name, or is empty for
// the host's. Given a `triple`, the back end builds objects that need only libm on any such
// machine, and cannot load them.
inline std::unique_ptr<Backend> open_backend(const std::string& path, const std::string& cpu,
                                             const std::string& triple = "") {
  auto* const create =
      SharedLibrary{path}.function<Backend*(const char*, const char*)>("pelemay_create_backend");
  return std::unique_ptr<Backend>(create(cpu.c_str(), triple.c_str()));
}

}  // namespace pelemay
