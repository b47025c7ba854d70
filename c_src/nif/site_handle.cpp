#include "nif/site_handle.hpp"

#include "nif/convert.hpp"

namespace pelemay::nif {
namespace {

const char* state_of(const KernelStore::Found& found) {
  constexpr std::array kOrigins = {"from_memory", "from_disk", "compiled"};
  const auto& [kernel, origin] = found;
  if (!kernel) return "failed";
  if (kernel->always == PELEMAY_HAND_BACK) return "always_hands_back";
  if (kernel->always == PELEMAY_TOO_WIDE) return "always_too_wide";
  return kOrigins[static_cast<size_t>(origin)];
}

Term describe(ErlNifEnv* env, const Variant& variant) {
  const Signature& signature = variant.signature;
  constexpr std::array kSources = {"list", "range", "terms", "terms"};
  std::vector<Term> captures;
  for (const CaptureType type : signature.captures) {
    if (type != CaptureType::None) captures.push_back(make_text(env, name_of(type)));
  }
  const bool settled = variant.settled();
  const Kernel* kernel = settled ? variant.found.kernel.get() : nullptr;
  return make_map(
      env, {{"source", enif_make_atom(env, signature.paths.empty()
                                               ? kSources[static_cast<size_t>(signature.source)]
                                               : "seen_terms")},
            {"elements", make_text(env, to_string(signature.elements))},
            {"captures", make_list(env, captures)},
            {"integers", make_text(env, name_of(signature.width))},
            {"state", enif_make_atom(env, settled ? state_of(variant.found) : "compiling")},
            {"results", make_text(env, to_string(kernel != nullptr ? kernel->results : KindSet{}))},
            {"lanes", enif_make_int(env, kernel != nullptr ? kernel->lanes : 0)},
            {"microseconds", enif_make_int64(env, settled ? variant.took.count() : 0)},
            {"fault", make_text(env, settled ? variant.fault : "")}});
}

}  // namespace

Term describe(ErlNifEnv* env, const SiteHandle& handle) {
  std::vector<Term> kernels;
  for (const Site* site : {handle.blocks.get(), &handle.program->site()}) {
    if (site == nullptr) continue;
    for (const auto& variant : site->variants()) kernels.push_back(describe(env, *variant));
  }
  return make_map(env, {{"native_calls", enif_make_uint64(env, handle.native_calls.total())},
                        {"handed_back", enif_make_uint64(env, handle.handed_back.total())},
                        {"surprises", enif_make_uint64(env, handle.surprises.total())},
                        {"last_obstacle", enif_make_atom(env, name_of(handle.last_obstacle))},
                        {"backing_off", make_flag(env, handle.backoff.active())},
                        {"inline_terms", make_flag(env, handle.terms.inline_terms)},
                        {"kernels", make_list(env, kernels)}});
}

}  // namespace pelemay::nif
