// The driver takes a serialised site to the IR that a back end takes, in two steps. `plan_site`
// runs once, and `specialise` runs for each signature.
#pragma once

#include <string>

#include "compiler/analysis/costs.hpp"
#include "compiler/bailout.hpp"
#include "compiler/lower/lower.hpp"
#include "compiler/pipeline.hpp"

namespace pelemay {

struct SiteCode {
  std::string expression;
  size_t captures = 0;
  size_t atoms = 0;
  bool partitions_work = false;  // The site may run on many threads.
  Options options;

  [[nodiscard]] SiteTree decode() const {
    return {decode_expression(expression), 1 + captures, atoms};
  }
};

// A plan is a site fused into one kernel at the Elixir level: all that is known without types.
struct Plan {
  ir::Function kernel;
  Options options;
  // `origin` identifies the plan on every machine. Its IR does not, because the order of that
  // depends on how the C++ compiler evaluates arguments.
  std::string origin;
  // `lines` has the line of each instruction, by its origin. A profile has a word for each of them.
  std::vector<int> lines;

  // The remaining fields describe a block kernel.
  bool sums = false;
  bool lists_only = false;  // Elixir sums a range by a formula.
  bool unrolls = false;     // Its unrolled recursion repays its code only on narrow integers.
  Costs costs;

  // `line_of` returns 0 for a bailout that comes from no instruction.
  [[nodiscard]] int line_of(Bailout bailout) const {
    return bailout.origin < lines.size() ? lines[bailout.origin] : 0;
  }
};

// Any site can run as a program. One that maps numbers also has a block kernel.
struct Plans {
  std::optional<Plan> blocks;
  Plan program;
  Growth growth;
  std::vector<Plan> partitioned;  // as in LoweredProgram
  bool shares_work = false;       // It sorts or multiplies matrices, which threads can share.
  bool multiplies = false;
};

struct TypedKernel {
  ir::Function code;
  KindSet results;
  // If every element bails out, this is that status, and there is nothing to compile.
  int32_t always = PELEMAY_DONE;
};

// Both functions throw Refusal or InternalError. A `dump` gets the IR after each pass.
Plans plan_site(const SiteCode& site);
TypedKernel specialise(const Plan& plan, const Signature& signature, const VmFacts& vm,
                       std::string* dump = nullptr);

}  // namespace pelemay
