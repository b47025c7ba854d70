// The pipeline is the list of passes, in their order, and the code that runs them.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "compiler/ir/ir.hpp"
#include "compiler/options.hpp"
#include "compiler/specialise/signature.hpp"
#include "compiler/specialise/vm_facts.hpp"

namespace pelemay {

// These bound the time of a compile.
constexpr size_t kMaxInstructions = 12'000;
constexpr size_t kMaxTypedProgramInstructions = 40'000;

// A kernel is of one of these classes, and a pass runs for a set of them.
enum KernelClass : uint8_t {
  kBlockKernel = 1,
  kProfilingKernel = 2,
  kSpecialisedKernel = 4,
  kDeviceKernel = 8,
};

// This holds what the passes for one kernel are given, and what they learn.
struct Specialisation {
  Signature signature;
  VmFacts vm;
  Options options;
  KernelClass kernel = kBlockKernel;
  KindSet results;  // which `specialise_types` sets for a block kernel
};

struct Pass {
  enum class Need : uint8_t { Required, Optional, FastMath };

  std::string_view name;
  int kernels;
  Need need;
  ir::Function (*run)(const ir::Function&, Specialisation&);
};

std::span<const Pass> all_passes();

// These are the names that PELEMAY_DISABLE_PASSES takes.
std::vector<std::string_view> optional_passes();

// This verifies a function, and refuses one that is too large. A `dump` gets its text.
void inspect(std::string_view step, const ir::Function& function, std::string* dump = nullptr);

// This runs the passes for the kernel's class. A `dump` gets the IR after each one that changed it.
ir::Function run_passes(ir::Function function, Specialisation& specialisation, std::string* dump);

}  // namespace pelemay
