// `describe` reports a site's counters and kernels, as a `t:Pelemay.Nif.description/0`.
#include "backend/gpu/call/device_arrays.hpp"
#include "backend/gpu/launch/device_site.hpp"
#include "nif/functions.hpp"

namespace pelemay::nif {
namespace {

const char* state_of(const KernelStore::Found& found) {
  constexpr std::array kProvenances = {"from_memory", "from_disk", "compiled", "prebuilt"};
  const auto& [kernel, provenance] = found;
  if (!kernel) return "failed";
  if (Bailout::of_status(kernel->always).reason == BailoutReason::TooWide) return "always_too_wide";
  if (kernel->always != PELEMAY_DONE) return "always_hands_back";
  return kProvenances[static_cast<size_t>(provenance)];
}

Term describe_kernel(ErlNifEnv* env, const Variant& variant, bool for_many_threads) {
  const Signature& signature = variant.signature;
  constexpr std::array kSources = {"list", "range", "terms", "terms"};
  std::vector<Term> captures;
  for (const CaptureType type : signature.captures) {
    if (type != CaptureType::None) captures.push_back(make_text(env, name_of(type)));
  }
  const bool finished = variant.finished();
  const Kernel* kernel = finished ? variant.found.kernel.get() : nullptr;
  return make_map(
      env, {{"source", enif_make_atom(env, signature.profile.empty()
                                               ? kSources[static_cast<size_t>(signature.source)]
                                               : "seen_terms")},
            {"for_many_threads", make_flag(env, for_many_threads || signature.lists_floats)},
            {"elements", make_text(env, to_string(signature.elements))},
            {"captures", make_list(env, captures)},
            {"integers", make_text(env, name_of(signature.width))},
            {"state", enif_make_atom(env, finished ? state_of(variant.found) : "compiling")},
            {"results", make_text(env, to_string(kernel != nullptr ? kernel->results : KindSet{}))},
            {"lanes", enif_make_int(env, kernel != nullptr ? kernel->lanes : 0)},
            {"microseconds", enif_make_int64(env, finished ? variant.took.count() : 0)},
            {"fault", make_text(env, finished ? variant.fault : "")}});
}

Term describe_feedback(ErlNifEnv* env, const Feedback& feedback) {
  constexpr std::array kStrategies = {"beam", "one_thread", "many_threads", "device"};
  std::vector<Term> winners;
  for (int size = 0; size < Feedback::kSizes; ++size) {
    if (const auto winner = feedback.winner(size)) {
      winners.push_back(
          enif_make_tuple2(env, enif_make_atom(env, kStrategies[static_cast<size_t>(winner->best)]),
                           enif_make_int64(env, winner->nanoseconds)));
    }
  }
  return make_list(env, winners);
}

Term describe_kernel(ErlNifEnv* env, const gpu::DeviceKernel& kernel) {
  const bool finished = kernel.finished.is_open();
  const char* const ready =
      finished && kernel.provenance == Provenance::Disk ? "from_disk" : "compiled";
  return make_map(env, {{"inputs", make_text(env, pelemay::describe(kernel.signature))},
                        {"state", enif_make_atom(env, !finished     ? "compiling"
                                                      : kernel.code ? ready
                                                                    : "failed")},
                        {"microseconds", enif_make_int64(env, finished ? kernel.took.count() : 0)},
                        {"fault", make_text(env, finished ? kernel.why_not : "")}});
}

// `describe_device` returns nil until a device has been wanted for the site.
Term describe_device(ErlNifEnv* env, const SiteHandle& handle) {
  const Term nil = enif_make_atom(env, "nil");
  auto* const site = static_cast<gpu::DeviceSite*>(handle.device.get());
  if (site == nullptr || !site->is_planned()) return nil;
  const gpu::Device* device = site->device();
  std::vector<Term> kernels;
  for (const auto& kernel : site->kernels()) {
    device = kernel->device;
    kernels.push_back(describe_kernel(env, *kernel));
  }
  return make_map(env,
                  {{"info", device != nullptr ? gpu::describe_device(env, device->info()) : nil},
                   {"refusal", make_text(env, site->why_not())},
                   {"why_left", make_text(env, site->why_left())},
                   {"kernels", make_list(env, kernels)}});
}

}  // namespace

Term describe(ErlNifEnv* env, const Term* argv) {
  const SiteHandle& handle = handle_of(env, argv[0]);
  std::vector<Term> kernels;
  for (const Site* site : handle.sites()) {
    const bool shares = site != handle.blocks.get() && site != &handle.program->site();
    for (const auto& variant : site->variants())
      kernels.push_back(describe_kernel(env, *variant, shares));
  }
  return make_map(
      env,
      {{"native_calls",
        enif_make_uint64(env, handle.scalar_calls.total() + handle.vector_calls.total())},
       {"parallel_calls", enif_make_uint64(env, handle.parallel_calls.total())},
       {"vector_calls", enif_make_uint64(env, handle.vector_calls.total())},
       {"device_calls", enif_make_uint64(env, handle.device_calls.total())},
       {"blas_calls", enif_make_uint64(env, handle.blas_calls.total())},
       {"device", describe_device(env, handle)},
       {"prebuilt", enif_make_uint64(env, handle.prebuilt_kernels)},
       {"threads",
        enif_make_int(env, handle.blocks || handle.program_uses_threads() ? handle.threads : 1)},
       {"winners", describe_feedback(env, handle.feedback)},
       {"handed_back", enif_make_uint64(env, handle.handed_back.total())},
       {"profile_misses", enif_make_uint64(env, handle.profile_misses.total())},
       {"last_bailout", enif_make_atom(env, name_of(handle.last_bailout))},
       {"last_bailout_line", enif_make_int(env, handle.last_bailout_line)},
       {"backing_off", make_flag(env, handle.backoff.active())},
       {"inline_terms", make_flag(env, handle.terms.inline_terms)},
       {"kernels", make_list(env, kernels)}});
}

}  // namespace pelemay::nif
