#include "runtime/ahead.hpp"

#include <algorithm>
#include <sstream>

namespace pelemay {
namespace {

// The guesses, and what the profile has of this plan.
std::vector<Signature> wanted(const Plan& plan, const std::string& profile,
                              const std::vector<Signature>& guesses) {
  std::vector<Signature> all;
  const auto add = [&all](const Signature& signature) {
    if (std::ranges::find(all, signature) == all.end()) all.push_back(signature);
  };
  std::ranges::for_each(guesses, add);

  const std::string own = name_of(plan);
  const bool is_program = count_instructions(plan.kernel.root, ir::Op::EachElement) == 0;
  std::istringstream lines(profile);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream text(line);
    const auto name = KernelName::read(text);
    if (!name || name->plan != own || name->signature.is_program() != is_program) continue;
    const size_t paths = name->signature.paths.size();
    if (paths == 0 || (is_program && paths == plan.kernel.types.size())) add(name->signature);
  }
  return all;
}

void build_all(Backend& backend, const Plan& plan, const AheadOrder& order,
               const std::vector<Signature>& guesses, AheadBuild& build) {
  const std::string own = name_of(plan);
  for (const Signature& signature : wanted(plan, order.profile, guesses)) {
    const KernelName name{own, signature};
    try {
      const TypedKernel typed = specialise(plan, signature, order.vm);
      Kernel kernel;
      kernel.results = typed.results;
      kernel.always = typed.always;
      kernel.lanes = backend.lanes(typed.code);
      if (typed.always == PELEMAY_DONE)
        build.objects[name.symbol()] = backend.compile(typed.code, name.symbol(), nullptr);
      build.list += describe_prebuilt(name, plan, order.vm, kernel);
    } catch (const std::exception& error) {
      if (!guesses.empty() && signature == guesses.front()) build.fault = error.what();
    }
  }
}

}  // namespace

AheadBuild build_ahead(Backend& backend, const AheadOrder& order) {
  const Plans plans = plan_site(order.code);
  AheadBuild build;
  std::vector<Signature> programs = all_likely_programs(plans.program, order.hints);
  if (plans.blocks) {
    build_all(backend, *plans.blocks, order, all_likely_blocks(*plans.blocks, order.hints), build);
    // Its program is only for odd inputs.
    std::erase_if(programs, [](const Signature& each) { return !each.paths.empty(); });
  }
  build_all(backend, plans.program, order, programs, build);
  for (const Plan& divided : plans.divided) {
    std::vector<Signature> guesses =
        plans.blocks ? std::vector<Signature>{} : all_likely_programs(divided, order.hints);
    std::erase_if(guesses, [](const Signature& each) { return each.width == Width::Double; });
    build_all(backend, divided, order, guesses, build);
  }
  return build;
}

}  // namespace pelemay
