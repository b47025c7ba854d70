// The driver takes a serialised site to the IR that a back end takes, in two steps. `plan_site`
// runs once, and `specialise` runs for each signature.
#pragma once

#include <string>

#include "compiler/analysis/costs.hpp"
#include "compiler/bailout.hpp"
#include "compiler/lower/elixir_builder.hpp"
#include "compiler/pipeline.hpp"

namespace pelemay {

struct SiteCode {
  std::string expression;
  size_t captures = 0;
  size_t atoms = 0;
  bool partitions_work = false;  // whether it may run on many threads
  Options options;
};

// A plan is a site fused into one kernel at the Elixir level: all that is known without types.
struct Plan {
  ir::Function kernel;
  Options options;
  // This names the part of the site's code. The IR's order follows that in which the C++ compiler
  // evaluates arguments, but this is the same on every machine.
  std::string origin;
  // This has the line of each instruction, by its origin. A profile has a word for each of them.
  std::vector<int> lines;

  // The rest is of a block kernel.
  bool sums = false;
  bool lists_only = false;  // Elixir sums a range by a formula.
  bool unrolls = false;     // Its unrolled recursion repays its code only on narrow integers.
  Costs costs;

  // This gives 0 for a bailout that comes from no instruction.
  [[nodiscard]] int line_of(Bailout bailout) const {
    return bailout.origin < lines.size() ? lines[bailout.origin] : 0;
  }
};

// Any site can run as a program. One that maps numbers also has a block kernel.
struct Plans {
  std::optional<Plan> blocks;
  Plan program;
  Pace pace;
  std::vector<Plan> partitioned;  // as in LoweredProgram
  bool shares_work = false;  // whether it sorts or multiplies matrices, which threads can share
  bool multiplies = false;
};

struct TypedKernel {
  ir::Function code;
  KindSet results;
  // If every element bails out, this is that status, and there is nothing to compile.
  int32_t always = PELEMAY_DONE;
};

// Both throw Refusal or InternalError. A `dump` gets the IR after each pass.
Plans plan_site(const SiteCode& site);
TypedKernel specialise(const Plan& plan, const Signature& signature, const VmFacts& vm,
                       std::string* dump = nullptr);

}  // namespace pelemay
