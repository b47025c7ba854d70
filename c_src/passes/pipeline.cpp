#include "passes/pipeline.hpp"

#include <span>

#include "lower/lower.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using ir::Function;
using ir::Instruction;
using ir::Op;

// These bound the time of a compile, and of one vector of elements.
constexpr size_t kMaxInstructions = 12'000;
constexpr int64_t kMaxElementNanoseconds = 50'000;

struct Pass {
  std::string_view name;
  Function (*run)(const Function&, Specialisation&);
};

template <Function (*Run)(const Function&)>
Function for_any_types(const Function& function, Specialisation&) {
  return Run(function);
}

constexpr std::array kSitePasses = {
    Pass{"fuse_loops", for_any_types<fuse_loops>},
    Pass{"form_kernel", for_any_types<form_kernel>},
};

constexpr std::array kKernelPasses = {
    Pass{"specialise_types", specialise_types},
    // Before integers become floats: these two reason about Elixir's floats only.
    Pass{"defer_finite_checks", for_any_types<defer_finite_checks>},
    Pass{"drop_zero_sign_checks", for_any_types<drop_zero_sign_checks>},
    Pass{"choose_integers",
         [](const Function& function, Specialisation& specialisation) {
           return choose_integers(function, specialisation.signature.width);
         }},
    // After choose_integers, which must put each overflow check under its operation's branch.
    Pass{"hoist_invariants", for_any_types<hoist_invariants>},
    Pass{"remove_dead_code", for_any_types<remove_dead_code>},
};

[[noreturn]] void refuse_size(int line) {
  throw Refusal(line, "its code is too large for one kernel", "Split it into several pipelines.");
}

void inspect(std::string_view step, const Function& function, std::string* dump) {
  if (dump != nullptr) *dump += "; after " + std::string(step) + "\n" + print(function) + "\n";
  try {
    verify(function);
  } catch (const InternalError& error) {
    throw InternalError("after " + std::string(step) + ": " + error.what());
  }
  if (count_instructions(function.root) > kMaxInstructions) {
    refuse_size(function.root.body.back().line);
  }
}

Function run(std::span<const Pass> passes, Function function, Specialisation& specialisation,
             std::string* dump) {
  for (const Pass& pass : passes) {
    function = pass.run(function, specialisation);
    inspect(pass.name, function, dump);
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

Plan plan_site(const SiteCode& site, std::string* dump) {
  const Node expression = decode_expression(site.expression);
  if (site.captures > kMaxCaptures) {
    throw Refusal(expression.line,
                  "it uses more than " + std::to_string(kMaxCaptures) + " outer variables",
                  "Split it into several pipelines.");
  }
  const Function lowered = lower(expression, 1 + site.captures, site.atoms);
  inspect("lower", lowered, dump);

  Specialisation none;
  Plan plan;
  plan.kernel = run(kSitePasses, lowered, none, dump);
  plan.sums = count(plan.kernel, Op::Sum) > 0;
  plan.costs = estimate_costs(plan.kernel, count(lowered, Op::Loop), site.captures);
  if (plan.costs.native_worst > kMaxElementNanoseconds) refuse_size(expression.line);
  return plan;
}

TypedKernel specialise(const Plan& plan, const Signature& signature, const VmFacts& vm,
                       std::string* dump) {
  Specialisation specialisation{signature, vm, {}};
  Function code = run(kKernelPasses, plan.kernel, specialisation, dump);
  const KindSet results = specialisation.results;
  const PelemayStatus always = results.size() == 0 ? PELEMAY_HAND_BACK : certain_failure(code);
  return {std::move(code), results, always};
}

}  // namespace pelemay
