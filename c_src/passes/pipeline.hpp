// The compiler from a serialised site to the typed IR that a back end takes.
#pragma once

#include <string>
#include <string_view>

#include "lower/term_builder.hpp"
#include "passes/costs.hpp"
#include "passes/passes.hpp"
#include "pelemay/kernel_abi.h"

namespace pelemay {

struct SiteCode {
  std::string expression;
  size_t captures = 0;
  size_t atoms = 0;
  bool divides = false;  // whether it may run on many threads
};

// A site fused into one kernel over Elixir values: all that is known without types.
struct Plan {
  ir::Function kernel;
  // Of a block kernel.
  bool sums = false;
  bool lists_only = false;  // Elixir sums a range by a formula.
  Costs costs;
};

// Any site can run as a program. One that maps numbers also has vector code, for blocks of them.
struct Plans {
  std::optional<Plan> blocks;
  Plan program;
  Pace pace;
  std::vector<Plan> divided;  // as in LoweredProgram
  bool sorts = false;
};

struct TypedKernel {
  ir::Function code;
  KindSet results;
  // Not PELEMAY_DONE if every element fails with that status, so that there is nothing to compile.
  PelemayStatus always = PELEMAY_DONE;
};

// Both throw Refusal or InternalError. A `dump` gets the IR after each pass.
Plans plan_site(const SiteCode& site);
TypedKernel specialise(const Plan& plan, const Signature& signature, const VmFacts& vm,
                       std::string* dump = nullptr);

}  // namespace pelemay
