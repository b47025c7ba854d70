// What the runtime asks of a back end. The CPU one is a library of its own, so that nothing else
// links LLVM. Only the compile thread calls it, and every failure is a std::exception.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "compiler/ir/ir.hpp"

namespace pelemay {

// Machine code in memory; the destructor frees it.
class LoadedCode {
 public:
  LoadedCode() = default;
  LoadedCode(const LoadedCode&) = delete;
  LoadedCode& operator=(const LoadedCode&) = delete;
  virtual ~LoadedCode() = default;

  [[nodiscard]] virtual void* entry() const = 0;
};

struct Target {
  std::string name;
  int vector_bits = 0;
  // All that decides the machine code, besides the IR.
  std::string identity;
  bool has_vector_maths = false;
  std::string compiler;
};

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual Target target() const = 0;
  [[nodiscard]] virtual int lanes(const ir::Function& kernel) const = 0;

  // An object file that defines `symbol`. A `dump` gets the LLVM IR and the assembly.
  virtual std::string compile(const ir::Function& kernel, const std::string& symbol,
                              std::string* dump) = 0;
  virtual std::unique_ptr<LoadedCode> load(std::string_view object, const std::string& symbol) = 0;
};

// The back end library's one export. `cpu` is an LLVM CPU name, or empty for the host's. With a
// `triple` it is for any machine of that sort, needs nothing there but libm, and cannot load.
using CreateBackend = Backend* (*)(const char* cpu, const char* triple);
constexpr const char* kCreateBackendSymbol = "pelemay_create_backend";

// Loads that library, for good.
std::unique_ptr<Backend> open_backend(const std::string& path, const std::string& cpu,
                                      const std::string& triple = "");

}  // namespace pelemay
