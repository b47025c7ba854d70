#include "jit/ahead.hpp"

#include <algorithm>
#include <numeric>
#include <sstream>

namespace pelemay {
namespace {

std::vector<KernelName> read_names(const std::string& profile) {
  std::vector<KernelName> names;
  std::istringstream lines(profile);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream text(line);
    if (auto name = KernelName::read(text)) names.push_back(std::move(*name));
  }
  return names;
}

// `migrated` adapts a signature that another build saved. That build numbered the instructions
// differently, so every instruction gets all the paths of the old profile.
std::optional<Signature> migrated(Signature old, const Plan& plan, size_t captures) {
  if (!old.is_program()) {
    const size_t unused = std::ranges::count(old.captures, CaptureType::None);
    const bool fits = old.captures.size() - unused == captures && (plan.sums || !old.lists_floats);
    return fits ? std::optional(old) : std::nullopt;
  }
  if (old.profile.empty()) return old;
  const uint32_t paths = std::reduce(old.profile.begin(), old.profile.end(), 0U, std::bit_or{});
  old.profile = specialised_throughout(plan, paths).profile;
  return old;
}

// `wanted` adds to the guesses in `all` the signatures that the saved profile has for this plan. If
// there are none, older builds may have known the plan by another name, so it adds all of theirs.
std::vector<Signature> wanted(const Plan& plan, const AheadOrder& order,
                              std::vector<Signature> all) {
  const auto add = [&all](const Signature& signature) {
    if (std::ranges::find(all, signature) == all.end()) all.push_back(signature);
  };

  const std::string plan_name = name_of(plan);
  const bool is_program = count_instructions(plan.kernel.root, ir::Op::EachElement) == 0;
  bool is_named = false;
  for (const auto& [name, signature] : read_names(order.profile)) {
    const size_t length = signature.profile.size();
    if (name != plan_name || signature.is_program() != is_program) continue;
    if (length != 0 && !(is_program && length == plan.lines.size())) continue;
    is_named = true;
    add(signature);
  }
  if (is_named) return all;
  for (const KernelName& old : read_names(order.older_profile)) {
    if (old.signature.is_program() != is_program) continue;
    if (const auto signature = migrated(old.signature, plan, order.code.captures)) add(*signature);
  }
  return all;
}

void build_all(Backend& backend, const Plan& plan, const AheadOrder& order,
               const std::vector<Signature>& guesses, AheadBuild& build) {
  for (const Signature& signature : wanted(plan, order, guesses)) {
    const KernelName name{name_of(plan), signature};
    try {
      const TypedKernel typed = specialise(plan, signature, order.vm);
      const Kernel kernel{{}, typed.results, typed.always, backend.lanes(typed.code)};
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
    // The program takes only what the block kernels cannot, so it needs no specialised kernel.
    std::erase_if(programs, [](const Signature& each) { return !each.profile.empty(); });
  }
  build_all(backend, plans.program, order, programs, build);
  for (const Plan& partitioned : plans.partitioned) {
    std::vector<Signature> guesses =
        plans.blocks ? std::vector<Signature>{} : all_likely_programs(partitioned, order.hints);
    std::erase_if(guesses, [](const Signature& each) { return each.width == Width::Double; });
    build_all(backend, partitioned, order, guesses, build);
  }
  return build;
}

}  // namespace pelemay
