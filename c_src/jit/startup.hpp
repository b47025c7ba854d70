#pragma once

#include <string>

#include "jit/kernel_store.hpp"

namespace pelemay {

struct StartupSettings {
  std::string backend_library;
  std::string cpu;       // an LLVM CPU name, or empty for the host's
  std::string versions;  // of OTP and Elixir
  VmFacts vm;
};

// Loads the CPU back end on the compile thread, and waits until it has compiled one kernel. Only
// after that is it safe for the process to exit during a compile. If it cannot be used, the store
// has no compiler.
std::unique_ptr<KernelStore> start_kernel_store(const StartupSettings& settings);

}  // namespace pelemay
