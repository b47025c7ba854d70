#include "compiler/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "compiler/opt/passes.hpp"
#include "compiler/refusals.hpp"
#include "compiler/specialise/specialiser.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using ir::Function;
using enum Pass::Need;

constexpr int kCpu = kBlockKernel | kProfilingKernel | kSpecialisedKernel;
constexpr int kEvery = kCpu | kDeviceKernel;

template <Function (*Run)(const Function&)>
Function plain(const Function& function, Specialisation&) {
  return Run(function);
}

template <Function (*Run)(const Function&, const Specialisation&)>
Function informed(const Function& function, Specialisation& specialisation) {
  return Run(function, specialisation);
}

// A profiling kernel runs too seldom to repay the passes that only a specialised one gets. A device
// kernel joins the list once it has its types.
constexpr auto kPasses = std::to_array<Pass>({
    {"demanded_bits", kCpu, Optional, plain<demanded_bits>},
    {"specialise_types", kCpu, Required, specialise_types},
    {"promote_variables", kEvery, Required, plain<promote_variables>},
    {"drop_zero_sign_checks", kEvery, Optional, plain<drop_zero_sign_checks>},
    // A carried value that nothing reads would tie a loop's iterations together.
    {"remove_dead_code", kEvery, Required, plain<remove_dead_code>},
    {"approximate_maths", kEvery, FastMath, plain<approximate_maths>},
    {"vectorise_loops", kSpecialisedKernel, Optional, informed<vectorise_loops>},
    // A conversion to an integer counts as a check, so it must be live, and not yet be a float.
    {"defer_finite_checks", kEvery, Optional, informed<defer_finite_checks>},
    {"fuse_products", kEvery, FastMath, plain<fuse_products>},
    {"choose_integers", kEvery, Required, informed<choose_integers>},
    // Each overflow check must be under its operation's branch before the operation moves.
    {"hoist_invariants", kEvery, Optional, plain<hoist_invariants>},
    {"remove_dead_code", kEvery, Required, plain<remove_dead_code>},
    {"update_in_place", kProfilingKernel | kSpecialisedKernel, Optional, plain<update_in_place>},
    {"hoist_float_checks", kSpecialisedKernel, Optional, plain<hoist_float_checks>},
    {"fold_shift_registers", kSpecialisedKernel, Optional, plain<fold_shift_registers>},
    {"run_in_lanes", kSpecialisedKernel, Optional, plain<run_in_lanes>},
    {"if_convert", kSpecialisedKernel, Optional, plain<if_convert>},
    {"speculate_filters", kSpecialisedKernel, Optional, plain<speculate_filters>},
    // This pass is cheap, and a profiling kernel serves every call until the other one is compiled.
    {"prefetch_lists", kProfilingKernel | kSpecialisedKernel, Optional, plain<prefetch_lists>},
    {"simplify_pow", kEvery, Optional, informed<simplify_pow>},
    {"if_convert_block", kBlockKernel, Required, plain<if_convert_block>},
    {"remove_dead_code", kSpecialisedKernel, Required, plain<remove_dead_code>},
});

void add_to_dump(std::string_view step, const Function& function, std::string& dump) {
  dump += "; after " + std::string(step) + "\n" + print(function) + "\n";
}

void check(std::string_view step, const Function& function, size_t most_instructions) {
  try {
    verify(function);
  } catch (const InternalError& error) {
    throw InternalError("after " + std::string(step) + ": " + error.what());
  }
  if (count_instructions(function.root) > most_instructions) refuse_size(function.line());
  for (const Function& procedure : function.procedures) check(step, procedure, most_instructions);
}

// Types flow between a kernel's functions, so the one pass that infers them takes them all.
Function run_on_all(const Pass& pass, const Function& kernel, Specialisation& specialisation) {
  if (pass.run == specialise_types) return pass.run(kernel, specialisation);
  Function result = pass.run(kernel, specialisation);
  result.procedures.clear();
  for (const Function& procedure : kernel.procedures)
    result.procedures.push_back(pass.run(procedure, specialisation));
  return result;
}

}  // namespace

std::span<const Pass> all_passes() { return kPasses; }

// The first few are steps of the driver, or of another pass.
std::vector<std::string_view> optional_passes() {
  std::vector<std::string_view> names = {"unroll_recursion", "use_blas", "infer_loop_ranges"};
  for (const Pass& pass : kPasses) {
    if (pass.need != Required) names.push_back(pass.name);
  }
  return names;
}

void inspect(std::string_view step, const Function& function, std::string* dump) {
  if (dump != nullptr) add_to_dump(step, function, *dump);
  check(step, function, function.level == ir::kElixir ? kMaxInstructions : SIZE_MAX);
}

Function run_passes(Function function, Specialisation& specialisation, std::string* dump) {
  const Options& options = specialisation.options;
  const bool is_program = specialisation.signature.is_program();
  for (const Pass& pass : kPasses) {
    const bool is_wanted = options.runs(pass.name) && (pass.need != FastMath || options.fast_math);
    if ((pass.kernels & specialisation.kernel) == 0 || (pass.need != Required && !is_wanted))
      continue;
    const Function before = std::exchange(function, run_on_all(pass, function, specialisation));
    if (dump != nullptr && print(function) != print(before))
      add_to_dump(pass.name, function, *dump);
    check(pass.name, function, is_program ? kMaxTypedProgramInstructions : kMaxInstructions);
  }
  return function;
}

}  // namespace pelemay
