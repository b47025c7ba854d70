// The functions of `Pelemay.Nif`, which documents them.
#include "backend/gpu/call/device_arrays.hpp"
#include "backend/gpu/driver/devices.hpp"
#include "compiler/lower/library/library.hpp"
#include "jit/prebuilt.hpp"
#include "nif/building_ahead.hpp"
#include "nif/functions.hpp"
#include "runtime/builtins/blas.hpp"
#include "runtime/call/attempt.hpp"
#include "runtime/call/calls.hpp"
#include "runtime/call/requests.hpp"
#include "runtime/terms/conversions.hpp"
#include "runtime/terms/resource.hpp"
#include "support/errors.hpp"

namespace pelemay::nif {
namespace {

// Made once for the life of the process: kernels outlive the application and the module.
std::atomic<KernelStore*> store = nullptr;
TermFacts terms;

SiteHandle& handle_of(ErlNifEnv* env, Term site) {
  SiteHandle* handle = Resource<SiteHandle>::get(env, site);
  if (handle == nullptr) throw InternalError("the site belongs to another build of Pelemay");
  return *handle;
}

Term start(ErlNifEnv* env, const Term* argv) {
  static std::mutex starting;
  const std::lock_guard lock(starting);
  const Term settings = argv[0];
  if (store == nullptr) {
    const VmFacts vm = read_vm_facts(env, settings);
    terms = {inline_terms_work(env, field(env, settings, "samples")), vm.zeros_are_distinct,
             enif_make_list(env, 0)};
    if (terms.inline_terms) {
      terms.small_map_header = InlineTerms::header_of(enif_make_new_map(env));
      terms.sub_binaries = {env, list_field(env, settings, "sub_binaries")};
    }
    store = start_kernel_store(text_field(env, settings, "backend_library"),
                               text_field(env, settings, "cpu"),
                               text_field(env, settings, "versions"), vm)
                .release();
  }
  const KernelStore& started = *store;
  const Target& target = started.target();
  std::vector<Term> levels;
  for (const std::string& level : supported_cpu_levels()) levels.push_back(make_text(env, level));
  std::vector<Term> passes;
  for (const std::string_view pass : optional_passes()) passes.push_back(make_text(env, pass));
  return make_map(env, {{"name", make_text(env, target.name)},
                        {"vector_bits", enif_make_int(env, target.vector_bits)},
                        {"vector_maths", make_flag(env, target.has_vector_maths)},
                        {"compiler", make_text(env, target.compiler)},
                        {"why_no_compiler", make_text(env, started.why_no_compiler())},
                        {"levels", make_list(env, levels)},
                        {"passes", make_list(env, passes)},
                        {"inline_terms", make_flag(env, terms.inline_terms)},
                        {"kernels_in_memory", enif_make_uint64(env, started.kernels_in_memory())}});
}

KernelStore& started_store() {
  if (store == nullptr) throw InternalError("the CPU back end has not been started");
  return *store;
}

Term build_site_ahead(ErlNifEnv* env, const Term* argv) {
  return build_ahead(env, argv[0], argv[1]);
}

Term list_kernels(ErlNifEnv* env, const Term* argv) {
  return kernels_in_use(env, handle_of(env, argv[0]));
}

Term library_names(ErlNifEnv* env, const Term*) {
  std::vector<Term> names;
  for (const auto& [name, definition] : library()) names.push_back(make_text(env, name));
  return make_list(env, names);
}

Term identify(ErlNifEnv* env, const Term*) { return enif_make_uint64(env, library_identity()); }

Term find_blas(ErlNifEnv* env, const Term*) {
  load_blas();
  return make_flag(env, has_blas());
}

Term check(ErlNifEnv* env, const Term* argv) {
  const Plans plans = plan_code(read_code(env, argv[0]));
  const auto& blocks = plans.blocks;
  const Pace& pace = plans.pace;
  const bool by_driver = pace.driver && !pace.unrelated;
  const char* way = blocks ? "blocks" : !by_driver ? "unrelated" : pace.nests ? "nested" : "linear";
  return make_map(
      env, {{"way", enif_make_atom(env, way)},
            {"driver", enif_make_int(env, blocks ? 0 : pace.driver.value_or(0))},
            {"least_elements", enif_make_int(env, blocks ? blocks->costs.least_elements : 0)}});
}

Term open_site(ErlNifEnv* env, const Term* argv) {
  return Resource<SiteHandle>::make(env,
                                    open_handle(env, started_store(), terms, argv[0], argv[1]));
}

// Wanted tasks run in order, so the message comes after the kernels.
Term notify(ErlNifEnv* env, const Term* argv) {
  const bool all = argv[1] == enif_make_atom(env, "all");
  bool pending = false;
  const SiteHandle& handle = handle_of(env, argv[0]);
  for (Site* site : handle.sites()) pending |= site->has_wanted_kernels(all);
  const bool on_device = all && handle.device && handle.device->has_work();
  const auto after_compiles = [send = sender_of(env, argv[2])] { compile_thread().post(send); };
  if (on_device) gpu::device_thread().post(after_compiles);
  if (pending && !on_device) after_compiles();
  pending |= on_device;
  return enif_make_atom(env, pending ? "later" : "settled");
}

Term wake(ErlNifEnv* env, const Term* argv) {
  return enif_make_atom(env, wake_caller(env, argv[0], argv[1]) ? "later" : "settled");
}

Term learn(ErlNifEnv* env, const Term* argv) {
  unsigned waiting = 0;
  enif_get_uint(env, argv[2], &waiting);
  Attempt::learn(env, handle_of(env, argv[0]), argv[1], waiting);
  return make_flag(env, true);
}

Term set_timing(ErlNifEnv* env, const Term* argv) {
  return make_flag(env, is_timing.exchange(argv[0] == make_flag(env, true)));
}

Term describe_site(ErlNifEnv* env, const Term* argv) {
  return describe(env, handle_of(env, argv[0]));
}

template <Term (*Function)(ErlNifEnv*, const Term*)>
Term guarded(ErlNifEnv* env, int, const Term* argv) noexcept {
  try {
    return make_tagged(env, "ok", Function(env, argv));
  } catch (const Refusal& refusal) {
    return make_tagged(env, "refused",
                       make_map(env, {{"line", enif_make_int(env, refusal.line)},
                                      {"reason", make_text(env, refusal.what())},
                                      {"way_out", make_text(env, refusal.way_out)},
                                      {"missing", make_text(env, refusal.missing)}}));
  } catch (const std::exception& error) {
    return make_tagged(env, "error", make_text(env, error.what()));
  }
}

int load(ErlNifEnv* env, void**, Term) {
  make_answer_atoms(env);
  const bool opened = Resource<SiteHandle>::open_type(env, "site") && open_block_calls(env) &&
                      open_program_calls(env) && open_waiting(env) && open_device_calls(env) &&
                      open_residents(env);
  return opened ? 0 : 1;
}

int upgrade(ErlNifEnv* env, void** data, void**, Term info) { return load(env, data, info); }

// The dirty ones wait for the compiler's threads or for the disk.
ErlNifFunc functions[] = {
    {"start", 1, guarded<start>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"check", 1, guarded<check>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"open_site", 2, guarded<open_site>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"notify", 3, guarded<notify>, 0},
    {"library_names", 0, guarded<library_names>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"build_ahead", 2, guarded<build_site_ahead>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"list_kernels", 1, guarded<list_kernels>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"find_blas", 0, guarded<find_blas>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"open_device", 1, guarded<open_device>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"list_devices", 1, guarded<list_devices>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"upload", 2, guarded<upload>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"download", 1, guarded<download>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"copy_on_device", 1, guarded<copy_on_device>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"identity", 0, guarded<identify>, 0},
    {"describe", 1, guarded<describe_site>, 0},
    {"wake", 2, guarded<wake>, 0},
    {"learn", 3, guarded<learn>, 0},
    {"set_timing", 1, guarded<set_timing>, 0},
    {"run_blocks", 3, run_blocks, 0},
    {"resume_blocks", 2, resume_blocks, 0},
    {"run_program", 2, run_program, 0},
    {"resume_program", 2, resume_program, 0},
    {"run_blocks_on_cpu", 3, run_blocks_on_cpu, 0},
    {"run_program_on_cpu", 2, run_program_on_cpu, 0},
    {"run_on_device", 3, run_on_device, 0},
    {"resume_on_device", 1, resume_on_device, 0},
};

}  // namespace
}  // namespace pelemay::nif

#pragma GCC visibility push(default)
ERL_NIF_INIT(Elixir.Pelemay.Nif, pelemay::nif::functions, pelemay::nif::load, nullptr,
             pelemay::nif::upgrade, nullptr)
#pragma GCC visibility pop
