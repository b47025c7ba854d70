#include "passes/pipeline.hpp"

#include <span>

#include "lower/lower.hpp"
#include "lower/refusals.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using ir::Function;
using ir::Instruction;
using ir::Op;

// These bound the time of a compile, and of one vector of elements.
constexpr size_t kMaxInstructions = 12'000;
constexpr size_t kMaxProgramInstructions = 60'000;
constexpr int64_t kMaxElementNanoseconds = 50'000;

struct Pass {
  std::string_view name;
  Function (*run)(const Function&, Specialisation&);
};

template <Function (*Run)(const Function&)>
Function for_any_types(const Function& function, Specialisation&) {
  return Run(function);
}

// The general program runs too seldom to repay these.
template <Function (*Run)(const Function&)>
Function once_fitted(const Function& function, Specialisation& specialisation) {
  return specialisation.signature.paths.empty() ? function : Run(function);
}

Function specialise_types(const Function& function, Specialisation& specialisation) {
  return (specialisation.signature.is_program() ? specialise_program : specialise_block)(
      function, specialisation);
}

constexpr std::array kKernelPasses = {
    Pass{"wrap_masked", for_any_types<wrap_masked>},
    Pass{"specialise_types", specialise_types},

    Pass{"drop_zero_sign_checks", for_any_types<drop_zero_sign_checks>},
    // On live code only, since a variable that nothing reads would tie the rounds together.
    Pass{"remove_dead_code", for_any_types<remove_dead_code>},
    Pass{"vectorise_loops", once_fitted<vectorise_loops>},
    // Before integers become floats, and after dead code has gone: a conversion counts as a check.
    Pass{"defer_finite_checks", for_any_types<defer_finite_checks>},
    Pass{"choose_integers",
         [](const Function& function, Specialisation& specialisation) {
           return choose_integers(function, specialisation.signature.width);
         }},
    // After choose_integers, which must put each overflow check under its operation's branch.
    Pass{"hoist_invariants", for_any_types<hoist_invariants>},
    Pass{"remove_dead_code", for_any_types<remove_dead_code>},
    Pass{"run_in_lanes", once_fitted<run_in_lanes>},
    Pass{"flatten_branches", once_fitted<flatten_branches>},
    Pass{"remove_dead_code", once_fitted<remove_dead_code>},
};

void inspect(std::string_view step, const Function& function, size_t most, std::string* dump) {
  if (dump != nullptr) *dump += "; after " + std::string(step) + "\n" + print(function) + "\n";
  try {
    verify(function);
  } catch (const InternalError& error) {
    throw InternalError("after " + std::string(step) + ": " + error.what());
  }
  if (count_instructions(function.root) > most) {
    refuse_size(function.root.body.back().line);
  }
}

Function run(std::span<const Pass> passes, Function function, Specialisation& specialisation,
             std::string* dump) {
  for (const Pass& pass : passes) {
    function = pass.run(function, specialisation);
    inspect(pass.name, function,
            specialisation.signature.is_program() ? kMaxProgramInstructions : kMaxInstructions,
            dump);
  }
  return function;
}

int count(const Function& function, Op op) {
  int found = 0;
  walk(function.root, [&](const Instruction& each) { found += each.op == op ? 1 : 0; });
  return found;
}

PelemayStatus certain_failure(const Function& function) {
  std::optional<ir::Value> never;
  for (const Instruction& outer : function.root.body) {
    if (outer.op == Op::Const && outer.immediate == 0 &&
        function.type_of(outer.result()) == ir::Type::Bool) {
      never = outer.result();
    }
    if (outer.op != Op::EachElement) continue;
    for (const Instruction& inner : outer.regions[0].body) {
      if (inner.op == Op::Check && inner.operands[0] == never) {
        return static_cast<PelemayStatus>(inner.immediate);
      }
    }
  }
  return PELEMAY_DONE;
}

}  // namespace

Plans plan_site(const SiteCode& site) {
  const Node expression = decode_expression(site.expression);
  if (site.captures > kMaxCaptures) {
    throw Refusal(expression.line,
                  "it uses more than " + std::to_string(kMaxCaptures) + " outer variables",
                  "Split it into several pipelines.");
  }
  const SiteShape shape{1 + site.captures, site.atoms};
  Plans plans;
  LoweredProgram lowered = lower_as_program(expression, shape, site.divides);
  inspect("lowering as a program", lowered.program, kMaxInstructions, nullptr);
  plans.program.kernel = std::move(lowered.program);
  plans.pace = lowered.pace;
  for (Function& each : lowered.divided) {
    verify(each);
    plans.divided.push_back({std::move(each)});
  }
  walk(plans.program.kernel.root, [&](const Instruction& each) {
    plans.sorts |= each.op == Op::Service && each.immediate == pelemay_sort;
  });

  if (auto kernel = lower_for_blocks(expression, shape)) {
    inspect("lowering for blocks", *kernel, kMaxInstructions, nullptr);
    const Costs costs = estimate_costs(*kernel, site.captures);
    if (costs.native_worst > kMaxElementNanoseconds) refuse_size(expression.line);
    const bool sums = count(*kernel, Op::Sum) > 0;
    plans.blocks = {std::move(*kernel), sums,
                    sums && expression.children[0].children[0].form == Form::Input, costs};
  }
  return plans;
}

TypedKernel specialise(const Plan& plan, const Signature& signature, const VmFacts& vm,
                       std::string* dump) {
  Specialisation specialisation{signature, vm, {}};
  Function code = run(kKernelPasses, plan.kernel, specialisation, dump);
  if (signature.is_program()) return {std::move(code)};
  const KindSet results = specialisation.results;
  const PelemayStatus always = results.size() == 0 ? PELEMAY_HAND_BACK : certain_failure(code);
  return {std::move(code), results, always};
}

}  // namespace pelemay
