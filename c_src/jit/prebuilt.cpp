#include "jit/prebuilt.hpp"

#include <algorithm>
#include <sstream>

#include "support/hash.hpp"
#include "support/shared_library.hpp"

namespace pelemay {

std::string KernelName::to_text() const {
  Signature profiling = signature;
  profiling.profile.clear();
  std::ostringstream text;
  text << plan << ' ' << encode(profiling) << ' ' << signature.profile.size();
  for (const uint32_t paths : signature.profile) text << ' ' << paths;
  return text.str();
}

std::optional<KernelName> KernelName::read(std::istream& text) {
  KernelName name;
  std::string encoded;
  size_t count = 0;
  text >> name.plan >> encoded >> count;
  const auto signature = decode_signature(encoded);
  if (!text || !signature) return std::nullopt;
  name.signature = *signature;
  for (uint32_t paths = 0; name.signature.profile.size() < count && text >> paths;)
    name.signature.profile.push_back(paths);
  return text ? std::optional(name) : std::nullopt;
}

std::string name_of(const Plan& plan) {
  return hash_hex(plan.options.key() + "\n" + print(plan.kernel));
}

std::string describe_prebuilt(const KernelName& name, const Plan& plan, const VmFacts& vm,
                              const Kernel& kernel) {
  std::ostringstream text;
  text << name.to_text() << ' ' << plan.origin << ' ' << plan.lines.size() << ' ' << vm.bits()
       << ' ' << kernel.results.bits() << ' ' << kernel.always << ' ' << kernel.lanes << '\n';
  return text.str();
}

// A kernel bails out wherever it lacked a fact, so it holds on a VM with more facts too.
std::vector<PrebuiltKernel> load_prebuilt(const std::string& library, const std::string& list,
                                          Plan& plan, const VmFacts& vm) try {
  std::vector<PrebuiltKernel> all;
  if (list.empty()) return all;
  const SharedLibrary code{library};

  std::istringstream text(list);
  while (auto name = KernelName::read(text)) {
    auto kernel = std::make_shared<Kernel>();
    std::string origin;
    size_t instructions = 0;
    unsigned facts = 0;
    unsigned results = 0;
    text >> origin >> instructions >> facts >> results >> kernel->always >> kernel->lanes;
    if (!text || origin != plan.origin || (facts & ~vm.bits()) != 0) continue;
    kernel->results = KindSet::from_bits(results);
    kernel->entry = code.find(name->symbol().c_str());
    plan.lines.resize(std::max(plan.lines.size(), instructions));
    if (!name->signature.profile.empty()) name->signature.profile.resize(plan.lines.size());
    if ((kernel->entry != nullptr) == (kernel->always == PELEMAY_DONE))
      all.emplace_back(name->signature, kernel);
  }
  return all;
} catch (const InternalError&) {
  return {};
}

std::vector<std::string> supported_cpu_levels() {
  std::vector<std::string> levels;
#if defined(__x86_64__)
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi2");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd");
#define CPU_LEVEL(name, test) \
  if (test) levels.emplace_back(name);
#include "jit/cpu_levels.def"
#undef CPU_LEVEL
#endif
  return levels;
}

}  // namespace pelemay
