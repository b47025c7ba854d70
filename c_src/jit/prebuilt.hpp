// `mix compile.pelemay` links prebuilt kernels into a library, and lists them in lines of text.
// This header writes and reads those lines, and the lines of a saved profile.
#pragma once

#include <string>
#include <vector>

#include "jit/kernel_store.hpp"

namespace pelemay {

// A KernelName identifies a kernel by its plan and its signature. Its text is a line of a saved
// profile, so later releases must be able to read it.
struct KernelName {
  std::string plan;
  Signature signature;

  [[nodiscard]] std::string symbol() const { return "pelemay_" + plan + "_" + encode(signature); }
  [[nodiscard]] std::string to_text() const;
  // `read` takes a name off the front of `text`. It rejects what `to_text` could not have written.
  static std::optional<KernelName> read(std::istream& text);
};

// Two plans have the same name if they have the same code and options, whatever their lines.
std::string name_of(const Plan& plan);

// `describe_prebuilt` returns a kernel's line in a library's list.
std::string describe_prebuilt(const KernelName& name, const Plan& plan, const VmFacts& vm,
                              const Kernel& kernel);

// `load_prebuilt` returns the listed kernels that belong to `plan` and hold on this VM, or none if
// the library does not load. The machine that built them may have counted more instructions, so it
// also lengthens the plan's table of lines to fit their profiles.
std::vector<PrebuiltKernel> load_prebuilt(const std::string& library, const std::string& list,
                                          Plan& plan, const VmFacts& vm);

// `supported_cpu_levels` returns the levels of cpu_levels.def that this CPU can run, widest first.
std::vector<std::string> supported_cpu_levels();

}  // namespace pelemay
