// These functions start the kernel store, and make sites from what Elixir has of them.
#include "backend/gpu/call/device_arrays.hpp"
#include "backend/gpu/driver/devices.hpp"
#include "backend/gpu/launch/device_site.hpp"
#include "jit/guesses.hpp"
#include "jit/prebuilt.hpp"
#include "nif/functions.hpp"
#include "runtime/builtins/blas.hpp"
#include "support/work_thread.hpp"

namespace pelemay::nif {
namespace {

// These are made once for the life of the process, since kernels outlive the application and the
// module.
std::atomic<KernelStore*> started_store = nullptr;
TermFacts terms;

// The reporter sends {:kernel, label, provenance, microseconds, name, symbols} to the process that
// opens the site.
auto kernel_reporter(ErlNifEnv* env, std::string label) {
  ErlNifPid listener;
  enif_self(env, &listener);
  return [listener, label = std::move(label)](const KernelEvent& event) {
    constexpr std::array kNames = {"memory", "disk", "compiler"};
    const OwnedEnv owner = new_env();
    ErlNifEnv* const home = owner.get();
    enif_send(nullptr, &listener, home,
              enif_make_tuple6(home, enif_make_atom(home, "kernel"), make_text(home, label),
                               enif_make_atom(home, kNames[static_cast<size_t>(event.provenance)]),
                               enif_make_int64(home, event.took.count()),
                               make_text(home, event.name), make_text(home, event.symbols)));
  };
}

CompileUnit read_unit(ErlNifEnv* env, Term settings) {
  return {.cache_folder = text_field(env, settings, "cache_dir"),
          .dump_folder = text_field(env, settings, "dump_dir"),
          .dump_name = text_field(env, settings, "dump_name"),
          .on_kernel = kernel_reporter(env, text_field(env, settings, "label"))};
}

void open_device_site(ErlNifEnv* env, SiteHandle& handle, gpu::DeviceSite::Settings device,
                      Term settings) {
  const auto api = gpu::api_of(env, field(env, settings, "backend"));
  if (handle.forced && !api) return;
  device.memory_limit = count_field(env, settings, "device_memory_limit");
  const auto site = std::make_shared<gpu::DeviceSite>(std::move(device));
  handle.device = site;
  handle.may_choose_device = !api;
  handle.forces_device = api.has_value();
  if (api) gpu::device_thread().run([&] { site->use(*api); });
}

void read_settings(ErlNifEnv* env, SiteHandle& handle, Term settings) {
  const auto threads = [&](const char* key) {
    return static_cast<int>(std::clamp<size_t>(count_field(env, settings, key), 1, kMostThreads));
  };
  handle.forced = flag_field(env, settings, "forced");
  handle.threads = threads("threads");
  handle.cores = threads("cores");
  handle.forces_threads = flag_field(env, settings, "forces_threads");
  handle.memory_limit = count_field(env, settings, "memory_limit");
  handle.terms.inline_terms &= flag_field(env, settings, "inline_terms");
  handle.terms.is_stressed = flag_field(env, settings, "stress");
  if (!handle.terms.inline_terms) handle.terms.sub_binaries = {};
}

Plans plan_code(const SiteCode& code) {
  Plans plans;
  run_on_compiler_stack([&] { plans = plan_site(code); });
  return plans;
}

}  // namespace

SiteCode read_code(ErlNifEnv* env, Term code) {
  return {text_field(env, code, "expression"), count_field(env, code, "captures"),
          list_field(env, code, "atoms").size()};
}

VmFacts read_vm_facts(ErlNifEnv* env, Term settings) {
#define VM_FACT(name, scope) flag_field(env, field(env, settings, "vm"), #name),
  return {
#include "compiler/specialise/vm_facts.def"
  };
#undef VM_FACT
}

Term start(ErlNifEnv* env, const Term* argv) {
  static std::mutex starting;
  const std::lock_guard lock(starting);
  const Term settings = argv[0];
  if (started_store == nullptr) {
    const VmFacts vm = read_vm_facts(env, settings);
    terms = {inline_terms_work(env, field(env, settings, "samples")) && heap_writing_works(env),
             vm.zeros_are_distinct};
    if (terms.inline_terms) {
      terms.small_map_header = InlineTerms::header_of(enif_make_new_map(env));
      terms.sub_binaries = {env, list_field(env, settings, "sub_binaries")};
    }
    started_store = start_kernel_store(text_field(env, settings, "backend_library"),
                                       text_field(env, settings, "cpu"),
                                       text_field(env, settings, "versions"), vm)
                        .release();
  }
  const KernelStore& started = *started_store;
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

Term check(ErlNifEnv* env, const Term* argv) {
  const Plans plans = plan_code(read_code(env, argv[0]));
  const auto& blocks = plans.blocks;
  const Growth& growth = plans.growth;
  const bool by_driver = growth.driver && !growth.unrelated;
  const char* of_program = !by_driver ? "unrelated" : growth.nests ? "nested" : "linear";
  return make_map(
      env, {{"class", enif_make_atom(env, blocks ? "blocks" : of_program)},
            {"driver", enif_make_int(env, blocks ? 0 : growth.driver.value_or(0))},
            {"least_elements", enif_make_int(env, blocks ? blocks->costs.least_elements : 0)}});
}

Term open_site(ErlNifEnv* env, const Term* argv) {
  if (started_store == nullptr) throw InternalError("the CPU back end has not been started");
  KernelStore& store = *started_store;
  const Term code = argv[0];
  const Term settings = argv[1];
  auto handle = std::make_unique<SiteHandle>();
  handle->atoms = list_field(env, code, "atoms");
  if (!std::ranges::all_of(handle->atoms, [env](Term each) {
        return enif_is_atom(env, each) != 0 || enif_is_empty_list(env, each) != 0;
      }))
    throw InternalError("the site's table holds more than atoms");
  handle->captures = count_field(env, code, "captures");
  handle->terms = terms;
  read_settings(env, *handle, settings);

  const CompileUnit common = read_unit(env, settings);
  const auto site_of = [&](Plan planned, size_t captures, const std::string& part) {
    CompileUnit unit = common;
    unit.captures = captures;
    unit.key = store.key_of(planned);
    unit.prebuilt = load_prebuilt(text_field(env, settings, "prebuilt_library"),
                                  text_field(env, settings, "prebuilt_list"), planned, store.vm());
    handle->prebuilt_kernels += unit.prebuilt.size();
    unit.plan = std::move(planned);
    unit.part = part;
    return std::make_shared<Site>(store, std::move(unit));
  };
  const auto program_of = [&](Plan planned, const std::string& part, bool likely) {
    auto program = std::make_unique<Program>(site_of(std::move(planned), 0, part));
    if (handle->terms.inline_terms) program->preload(likely);
    return program;
  };

  SiteCode site = read_code(env, code);
  site.partitions_work = handle->threads > 1;
  site.options.fast_math = flag_field(env, settings, "fast_math");
  for (const Term pass : list_field(env, settings, "disabled_passes"))
    site.options.disabled_passes.insert(read_text(env, pass, "pass"));
  Plans plans = plan_code(site);
  if (plans.multiplies) load_blas();
  open_device_site(env, *handle, {.code = site, .vm = store.vm(), .unit = common}, settings);
  handle->growth = plans.growth;
  handle->shares_work = plans.shares_work;
  if (plans.blocks) {
    handle->blocks = site_of(std::move(*plans.blocks), handle->captures, "");
    handle->blocks->preload(
        likely_blocks(flag_field(env, settings, "source_is_range"), handle->captures));
  }
  const bool is_likely =
      (!plans.blocks || plans.blocks->unrolls) && !flag_field(env, settings, "resumes");
  handle->program = program_of(std::move(plans.program), "", is_likely);
  if (!plans.partitioned.empty()) {
    // Nothing collects a task's garbage, so work that makes more stays on one thread.
    constexpr size_t kMostInATask = size_t{16} << 20;
    const size_t share =
        std::min(handle->memory_limit / TaskQueue::capacity(handle->threads), kMostInATask);
    handle->partitioned = std::make_shared<PartitionedProgram>(
        PartitionedProgram{{}, handle->atoms, handle->terms, share});
    for (Plan& each : plans.partitioned) {
      auto& programs = handle->partitioned->programs;
      programs.push_back(
          program_of(std::move(each), ".divided-" + std::to_string(programs.size()), false));
    }
  }
  handle->load_feedback();
  return Resource<SiteHandle>::make(env, std::move(handle));
}

}  // namespace pelemay::nif
