// Kernels that `mix compile.pelemay` built into a library, and the lines of text that list them.
#pragma once

#include <string>
#include <vector>

#include "jit/kernel_store.hpp"

namespace pelemay {

// A kernel's plan and signature: a line of a saved profile.
struct KernelName {
  std::string plan;
  Signature signature;

  [[nodiscard]] std::string symbol() const { return "pelemay_" + plan + "_" + encode(signature); }
  [[nodiscard]] std::string to_text() const;
  // Takes it off the front of `text`. Empty for anything that `to_text` could not have given.
  static std::optional<KernelName> read(std::istream& text);
};

// The same for the same code, whatever its lines.
std::string name_of(const Plan& plan);

// A line of a library's list.
std::string describe_prebuilt(const KernelName& name, const Plan& plan, const VmFacts& vm,
                              const Kernel& kernel);

// Those in the list that are of `plan`, and hold on this VM. None if the library does not load.
// It makes room in the plan for their paths, of which another machine may have counted more.
std::vector<PrebuiltKernel> load_prebuilt(const std::string& library, const std::string& list,
                                          Plan& plan, const VmFacts& vm);

// The CPUs, as LLVM names them, whose kernels this one can run: the widest first.
std::vector<std::string> supported_cpu_levels();

}  // namespace pelemay
