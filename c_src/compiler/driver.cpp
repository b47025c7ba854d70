#include "compiler/driver.hpp"

#include <span>

#include "compiler/lower/lower.hpp"
#include "compiler/refusals.hpp"
#include "support/errors.hpp"
#include "support/hash.hpp"

#include "backend/gpu/specialise/device_specialiser.hpp"
#include "compiler/opt/blas/use_blas.hpp"

namespace pelemay {
namespace {

using ir::Function;
using ir::Instruction;
using ir::Op;

// These bound the time of a compile, and of one vector of elements.
constexpr size_t kMaxInstructions = 12'000;
constexpr size_t kMaxProgramInstructions = 40'000;
constexpr int64_t kMaxElementNanoseconds = 50'000;
constexpr int64_t kMaxUnrolledNanoseconds = 4'000;

struct Pass {
  std::string_view name;
  Function (*run)(const Function&, Specialisation&);
};

template <Function (*Run)(const Function&)>
Function for_any_types(const Function& function, Specialisation&) {
  return Run(function);
}

// The profiling kernel runs too seldom to repay these.
template <Function (*Run)(const Function&)>
Function once_specialised(const Function& function, Specialisation& specialisation) {
  return specialisation.signature.profile.empty() ? function : Run(function);
}

template <Function (*Run)(const Function&)>
Function if_fast(const Function& function, Specialisation& specialisation) {
  return specialisation.fast_math ? Run(function) : function;
}

Function vectorise_once_specialised(const Function& function, Specialisation& specialisation) {
  return specialisation.signature.profile.empty()
             ? function
             : vectorise_loops(function, specialisation.fast_math);
}

Function specialise_types(const Function& function, Specialisation& specialisation) {
  return (specialisation.signature.is_program() ? specialise_program : specialise_block)(
      function, specialisation);
}

constexpr std::array kKernelPasses = {
    Pass{"demanded_bits", for_any_types<demanded_bits>},
    Pass{"specialise_types", specialise_types},

    Pass{"drop_zero_sign_checks", for_any_types<drop_zero_sign_checks>},
    // On live code only, since a variable that nothing reads would tie the rounds together.
    Pass{"remove_dead_code", for_any_types<remove_dead_code>},
    Pass{"approximate_maths", if_fast<approximate_maths>},
    Pass{"vectorise_loops", vectorise_once_specialised},
    // Before integers become floats, and after dead code has gone: a conversion counts as a check.
    Pass{"defer_finite_checks", for_any_types<defer_finite_checks>},
    Pass{"fuse_products", if_fast<fuse_products>},
    Pass{"choose_integers",
         [](const Function& function, Specialisation& specialisation) {
           return choose_integers(function, specialisation.signature);
         }},
    // After choose_integers, which must put each overflow check under its operation's branch.
    Pass{"hoist_invariants", for_any_types<hoist_invariants>},
    Pass{"remove_dead_code", for_any_types<remove_dead_code>},
    Pass{"hoist_float_checks", once_specialised<hoist_float_checks>},
    Pass{"fold_shift_registers", once_specialised<fold_shift_registers>},
    Pass{"run_in_lanes", once_specialised<run_in_lanes>},
    Pass{"if_convert", once_specialised<if_convert>},
    Pass{"simplify_pow",
         [](const Function& function, Specialisation& specialisation) {
           return simplify_pow(function, specialisation.vm);
         }},
    Pass{"remove_dead_code", once_specialised<remove_dead_code>},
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

// A device has no runtime calls, and its own :math rounds differently. Its fmod is exact.
void check_for_device(const Function& function, bool fast_math) {
  walk(function.root, [&](const Instruction& each) {
    if (each.op == Op::Recur) refuse_device("it has a recursion that is no loop");
    if (each.op == Op::RuntimeCall || (each.op >= Op::Context && each.op <= Op::SetContext))
      refuse_device("its elements need lists, maps or binaries of their own");
    if (each.calls_library() && !fast_math && each.math() != ir::find_math("fmod")) {
      refuse_device("a device rounds :math." + std::string(name_of(each.math())) +
                    " differently, which math: :fast would allow");
    }
  });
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

std::optional<Plan> plan_blocks(const Node& expression, SiteShape shape, const SiteCode& site) {
  auto kernel = lower_for_blocks(expression, shape);
  if (!kernel) return std::nullopt;
  const Costs costs = estimate_costs(*kernel, site.captures);
  const bool unrolls = count_instructions(kernel->root, Op::TooDeep) > 0;
  if (unrolls && costs.native_worst > kMaxUnrolledNanoseconds) return std::nullopt;
  inspect("lowering for blocks", *kernel, kMaxInstructions, nullptr);
  if (costs.native_worst > kMaxElementNanoseconds) refuse_size(expression.line);
  const bool sums = count_instructions(kernel->root, Op::Sum) > 0;
  return Plan{.kernel = std::move(*kernel),
              .sums = sums,
              .lists_only = sums && expression.children[0].children[0].form == Form::Input,
              .unrolls = unrolls,
              .costs = costs,
              .fast_math = site.fast_math};
}

void label(Plans& plans, const SiteCode& site) {
  const std::string code = hash_hex(site.expression) + (site.fast_math ? "-fast-" : "-exact-");
  const auto label_one = [&](Plan& plan, const std::string& part) {
    plan.origin = code + part;
    plan.instructions = plan.kernel.types.size();
  };
  label_one(plans.program, "program");
  if (plans.blocks) label_one(*plans.blocks, "blocks");
  for (size_t i = 0; i < plans.partitioned.size(); ++i)
    label_one(plans.partitioned[i], std::to_string(i));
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
  LoweredProgram lowered = lower_as_program(expression, shape, site.partitions_work);
  inspect("lowering as a program", lowered.program, kMaxInstructions, nullptr);
  plans.program.kernel = std::move(lowered.program);
  if (site.fast_math) {
    // Tiles use the threads better than tasks would.
    if (auto with_blas = use_blas(plans.program.kernel)) {
      plans.program.kernel = std::move(*with_blas);
      lowered.partitioned.clear();
      plans.multiplies = true;
    }
  }
  plans.program.fast_math = site.fast_math;
  plans.pace = lowered.pace;
  for (Function& each : lowered.partitioned) {
    verify(each);
    plans.partitioned.push_back({.kernel = std::move(each), .fast_math = site.fast_math});
  }
  walk(plans.program.kernel.root, [&](const Instruction& each) {
    plans.shares_work |= each.op == Op::RuntimeCall &&
                         (each.immediate == pelemay_sort || each.immediate == pelemay_multiply);
  });

  plans.blocks = plan_blocks(expression, shape, site);
  label(plans, site);
  return plans;
}

DevicePlan plan_for_device(const SiteCode& site) {
  DevicePlan plan =
      lower_for_device(decode_expression(site.expression), {1 + site.captures, site.atoms});
  inspect("lowering for a device", plan.kernel, kMaxInstructions, nullptr);
  plan.fast_math = site.fast_math;
  return plan;
}

DeviceKernelCode specialise(const DevicePlan& plan, const DeviceSignature& signature,
                            const VmFacts& vm, std::string* dump) {
  constexpr size_t kUpToTypes = 2;
  DeviceKernelCode kernel;
  Function typed =
      specialise_for_device(demanded_bits(plan.kernel), plan, signature, vm, kernel.output);
  inspect("specialise_for_device", typed, kMaxProgramInstructions, dump);
  if (kernel.output.bytes == 0) refuse_device("it gives nothing for such inputs");
  Specialisation specialisation{{.width = signature.width}, vm, {}, plan.fast_math};
  kernel.code =
      run(std::span(kKernelPasses).subspan(kUpToTypes), std::move(typed), specialisation, dump);
  check_for_device(kernel.code, plan.fast_math);
  if (kernel.output.tag == DeviceOutput::Tag::Limbs)
    kernel.output.bytes *= static_cast<int64_t>(count_instructions(kernel.code.root, Op::Sum));
  return kernel;
}

TypedKernel specialise(const Plan& plan, const Signature& signature, const VmFacts& vm,
                       std::string* dump) {
  Specialisation specialisation{signature, vm, {}, plan.fast_math};
  Function code = run(kKernelPasses, plan.kernel, specialisation, dump);
  if (signature.is_program()) return {std::move(code)};
  const KindSet results = specialisation.results;
  const PelemayStatus always = results.size() == 0 ? PELEMAY_HAND_BACK : certain_failure(code);
  return {std::move(code), results, always};
}

}  // namespace pelemay
