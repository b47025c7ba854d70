#include "compiler/driver.hpp"

#include <algorithm>

#include "compiler/analysis/definitions.hpp"
#include "compiler/opt/blas/use_blas.hpp"
#include "compiler/refusals.hpp"
#include "support/costs.hpp"
#include "support/errors.hpp"
#include "support/hash.hpp"

namespace pelemay {
namespace {

using namespace ir;

// Constants are not printed, so they get no origin: two plans that print alike must number alike.
Plan plan_of(Function kernel, const SiteCode& site, const std::string& part) {
  inspect("lowering", kernel);
  Plan plan{std::move(kernel), site.options,
            hash_hex(site.expression) + "-" + site.options.key() + "-" + part};
  plan.lines.push_back(0);
  const auto number = [&](Instruction& each) {
    if (each.op == Op::Const) return;
    each.location.origin = plan.lines.size();
    plan.lines.push_back(each.location.line);
  };
  walk(plan.kernel.root, number);
  for (Function& procedure : plan.kernel.procedures) walk(procedure.root, number);
  return plan;
}

std::optional<Plan> plan_blocks(const SiteTree& tree, const SiteCode& site) {
  if (site.captures > kMaxCaptures) return std::nullopt;
  auto kernel = lower_for_blocks(tree, site.options.runs("unroll_recursion"));
  if (!kernel) return std::nullopt;
  if (count_instructions(kernel->root) > kMaxInstructions) return std::nullopt;
  const Costs costs = estimate_costs(*kernel, site.captures);
  const bool unrolls = contains(kernel->root, Op::TooDeep);
  if (unrolls && costs.native_worst > costs::kLongestUnrolledElement) return std::nullopt;
  if (costs.native_worst > costs::kLongestElement) return std::nullopt;
  Plan plan = plan_of(std::move(*kernel), site, "blocks");
  plan.sums = contains(plan.kernel.root, Op::Sum);
  plan.lists_only = plan.sums && tree.code.children[0].children[0].form == Form::Input;
  plan.unrolls = unrolls;
  plan.costs = costs;
  return plan;
}

// `certain_bailout` returns the status of a check that every element of a block reaches and fails.
int32_t certain_bailout(const Function& function) {
  const Definitions definitions(function);
  for (const Instruction& loop : function.root.body) {
    if (loop.op != Op::EachElement) continue;
    for (const Instruction& each : loop.regions[0].body) {
      if (each.op == Op::Check && definitions.constant(each.operands[0]) == 0)
        return each.bailout().status();
    }
  }
  return PELEMAY_DONE;
}

}  // namespace

Plans plan_site(const SiteCode& site) {
  const SiteTree tree = site.decode();
  LoweredProgram lowered = lower_as_program(tree, site.partitions_work);
  Plans plans{.growth = lowered.growth};
  const bool may_use_blas = site.options.fast_math && site.options.runs("use_blas");
  if (auto with_blas = may_use_blas ? use_blas(lowered.program) : std::nullopt) {
    lowered.program = std::move(*with_blas);
    // The tiles of a matrix product use the threads better than tasks would.
    lowered.partitioned.clear();
    plans.multiplies = true;
  }
  lowered.program.procedures = lowered.procedures;
  for (Function& each : lowered.partitioned) each.procedures = lowered.procedures;
  plans.program = plan_of(std::move(lowered.program), site, "program");
  // A site that is too large to partition runs on one thread.
  const auto is_large = [](auto& each) { return count_instructions(each.root) > kMaxInstructions; };
  if (std::ranges::any_of(lowered.partitioned, is_large)) lowered.partitioned.clear();
  // A procedure reads its constants from the site's inputs, which a task does not have.
  const auto reads_input = [](auto& each) { return contains(each.root, Op::Input); };
  if (std::ranges::any_of(lowered.procedures, reads_input)) lowered.partitioned.clear();
  for (size_t i = 0; Function & each : lowered.partitioned)
    plans.partitioned.push_back(plan_of(std::move(each), site, std::to_string(i++)));
  plans.shares_work = any_in_kernel(plans.program.kernel, [](const Instruction& each) {
    return each.calls(pelemay_sort) || each.calls(pelemay_multiply);
  });
  plans.blocks = plan_blocks(tree, site);
  return plans;
}

TypedKernel specialise(const Plan& plan, const Signature& signature, const VmFacts& vm,
                       std::string* dump) {
  Specialisation specialisation{signature, vm, plan.options,
                                !signature.is_program()     ? kBlockKernel
                                : signature.profile.empty() ? kProfilingKernel
                                                            : kSpecialisedKernel};
  TypedKernel typed{run_passes(plan.kernel, specialisation, dump), specialisation.results};
  if (!signature.is_program()) typed.always = certain_bailout(typed.code);
  return typed;
}

}  // namespace pelemay
