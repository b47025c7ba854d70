// The compiler from a serialised site to the typed IR that a back end takes.
#pragma once

#include <string>
#include <string_view>

#include "backend/gpu/lower/device_plan.hpp"
#include "backend/gpu/specialise/device_signature.hpp"
#include "compiler/analysis/costs.hpp"
#include "compiler/lower/elixir_builder.hpp"
#include "compiler/opt/passes.hpp"
#include "pelemay/kernel_abi.h"

namespace pelemay {

struct SiteCode {
  std::string expression;
  size_t captures = 0;
  size_t atoms = 0;
  bool partitions_work = false;  // whether it may run on many threads
  bool fast_math = false;
};

// A site fused into one kernel over Elixir values: all that is known without types.
struct Plan {
  ir::Function kernel;
  // Of a block kernel.
  bool sums = false;
  bool lists_only = false;  // Elixir sums a range by a formula.
  bool unrolls = false;     // a recursion, which repays its code only on narrow integers
  Costs costs;
  bool fast_math = false;
  // Which part of which code it is. Unlike its IR, whose order follows that in which the C++
  // compiler evaluates arguments, this is the same on every machine.
  std::string origin;
  // How many a program notes its paths for.
  size_t instructions = 0;
};

// Any site can run as a program. One that maps numbers also has vector code, for blocks of them.
struct Plans {
  std::optional<Plan> blocks;
  Plan program;
  Pace pace;
  std::vector<Plan> partitioned;  // as in LoweredProgram
  bool shares_work = false;       // in a runtime call: a sort or a product of matrices
  bool multiplies = false;
};

struct TypedKernel {
  ir::Function code;
  KindSet results;
  // Not PELEMAY_DONE if every element fails with that status, so that there is nothing to compile.
  PelemayStatus always = PELEMAY_DONE;
};

struct DeviceKernelCode {
  ir::Function code;
  DeviceOutput output;
};

// All throw Refusal or InternalError. A `dump` gets the IR after each pass.
Plans plan_site(const SiteCode& site);
TypedKernel specialise(const Plan& plan, const Signature& signature, const VmFacts& vm,
                       std::string* dump = nullptr);
DevicePlan plan_for_device(const SiteCode& site);
DeviceKernelCode specialise(const DevicePlan& plan, const DeviceSignature& signature,
                            const VmFacts& vm, std::string* dump = nullptr);

}  // namespace pelemay
