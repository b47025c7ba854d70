// The functions of `Pelemay.Runtime.Native`, which documents them.
#include "nif/calls.hpp"
#include "nif/convert.hpp"
#include "nif/resource.hpp"
#include "runtime/startup.hpp"
#include "support/errors.hpp"
#include "support/thread.hpp"

namespace pelemay::nif {
namespace {

// Made once for the life of the process: kernels outlive the application and the module.
std::atomic<KernelStore*> store = nullptr;
TermFacts terms;

VmFacts read_vm_facts(ErlNifEnv* env, Term facts) {
  const auto flag = [&](const char* key) { return flag_field(env, facts, key); };
  return {flag("negation_is_ieee"),     flag("subtraction_is_ieee"), flag("abs_clears_sign"),
          flag("abs_keeps_sign"),       flag("zeros_are_distinct"),  flag("rounding_keeps_sign"),
          flag("rounding_clears_sign"), flag("rounding_keeps_zero"), flag("halves_round_once"),
          flag("halves_round_twice")};
}

Plans plan(ErlNifEnv* env, Term code) {
  const SiteCode site = {text_field(env, code, "expression"), count_field(env, code, "captures"),
                         list_field(env, code, "atoms").size()};
  Plans plans;
  run_on_compiler_stack([&] { plans = plan_site(site); });
  return plans;
}

std::vector<Signature> likely_blocks(bool range, size_t captures) {
  std::vector<Signature> likely;
  for (const Kind kind : {Kind::Integer, Kind::Float}) {
    likely.push_back({range ? Source::Range : Source::List, {range ? Kind::Integer : kind}});
    std::fill_n(likely.back().captures.begin(), captures, capture_type(kind));
  }
  return likely;
}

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
    const VmFacts vm = read_vm_facts(env, field(env, settings, "vm"));
    terms = {inline_terms_work(env, field(env, settings, "samples")), vm.zeros_are_distinct,
             enif_make_list(env, 0)};
    if (terms.inline_terms) {
      terms.small_map_header = InlineTerms::header_of(enif_make_new_map(env));
      terms.sub_binaries = {env, list_field(env, settings, "sub_binaries")};
    }
    store = start_kernel_store({text_field(env, settings, "backend_library"),
                                text_field(env, settings, "cpu"),
                                text_field(env, settings, "versions"), vm})
                .release();
  }
  const Target& target = store.load()->target();
  return make_map(env, {{"name", make_text(env, target.name)},
                        {"vector_bits", enif_make_int(env, target.vector_bits)}});
}

Term check(ErlNifEnv* env, const Term* argv) {
  const auto [blocks, program, pace] = plan(env, argv[0]);
  const bool by_driver = pace.driver && !pace.unrelated;
  const char* way = blocks ? "blocks" : !by_driver ? "unrelated" : pace.nests ? "nested" : "linear";
  return make_map(
      env, {{"way", enif_make_atom(env, way)},
            {"driver", enif_make_int(env, blocks ? 0 : pace.driver.value_or(0))},
            {"least_elements", enif_make_int(env, blocks ? blocks->costs.least_elements : 0)}});
}

Term open_site(ErlNifEnv* env, const Term* argv) {
  if (store == nullptr) throw InternalError("the CPU back end has not been started");
  const Term code = argv[0];
  const Term settings = argv[1];
  auto handle = std::make_unique<SiteHandle>();
  handle->atoms = list_field(env, code, "atoms");
  handle->captures = count_field(env, code, "captures");
  handle->forced = flag_field(env, settings, "forced");
  handle->memory_limit = count_field(env, settings, "memory_limit");
  handle->terms = terms;
  handle->terms.inline_terms &= flag_field(env, settings, "inline_terms");
  if (!handle->terms.inline_terms) handle->terms.sub_binaries = {};

  const auto site_of = [&](Plan planned, size_t captures) {
    std::string key = store.load()->key_of(planned);
    return std::make_shared<Site>(
        *store,
        Recipe{captures, std::move(planned), std::move(key), text_field(env, settings, "cache_dir"),
               text_field(env, settings, "dump_dir"), text_field(env, settings, "dump_name")});
  };
  Plans plans = plan(env, code);
  handle->program =
      std::make_unique<Program>(site_of(std::move(plans.program), 0),
                                handle->terms.inline_terms ? Source::Terms : Source::PortableTerms);
  handle->program->preload(!plans.blocks);
  if (plans.blocks) {
    handle->blocks = site_of(std::move(*plans.blocks), handle->captures);
    handle->blocks->preload(
        likely_blocks(flag_field(env, settings, "source_is_range"), handle->captures));
  }
  return Resource<SiteHandle>::make(env, std::move(handle));
}

// Wanted tasks run in order, so the message comes after the kernels.
Term notify(ErlNifEnv* env, const Term* argv) {
  const SiteHandle& handle = handle_of(env, argv[0]);
  const bool all = argv[1] == enif_make_atom(env, "all");
  const bool blocks_pending = handle.blocks && handle.blocks->has_wanted_kernels(all);
  if (!handle.program->site().has_wanted_kernels(all) && !blocks_pending)
    return enif_make_atom(env, "settled");

  ErlNifPid caller;
  enif_self(env, &caller);
  const std::shared_ptr<ErlNifEnv> own(enif_alloc_env(), enif_free_env);
  const Term message = enif_make_copy(own.get(), argv[2]);
  CompileThread::instance().post(CompileThread::Urgency::Wanted,
                                 [=] { enif_send(nullptr, &caller, own.get(), message); });
  return enif_make_atom(env, "later");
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
                       make_map(env, {{"line", enif_make_int(env, refusal.line())},
                                      {"reason", make_text(env, refusal.what())},
                                      {"way_out", make_text(env, refusal.way_out())},
                                      {"missing", make_text(env, refusal.missing())}}));
  } catch (const std::exception& error) {
    return make_tagged(env, "error", make_text(env, error.what()));
  }
}

int load(ErlNifEnv* env, void**, Term) {
  make_answer_atoms(env);
  const bool opened = Resource<SiteHandle>::open_type(env, "site") && open_block_calls(env) &&
                      open_program_calls(env);
  return opened ? 0 : 1;
}

int upgrade(ErlNifEnv* env, void** data, void**, Term info) { return load(env, data, info); }

// The dirty ones wait for the compiler's threads or for the disk.
ErlNifFunc functions[] = {
    {"start", 1, guarded<start>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"check", 1, guarded<check>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"open_site", 2, guarded<open_site>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"notify", 3, guarded<notify>, 0},
    {"describe", 1, guarded<describe_site>, 0},
    {"run_blocks", 3, run_blocks, 0},
    {"run_program", 2, run_program, 0},
    {"resume_program", 2, resume_program, 0},
};

}  // namespace
}  // namespace pelemay::nif

#pragma GCC visibility push(default)
ERL_NIF_INIT(Elixir.Pelemay.Runtime.Native, pelemay::nif::functions, pelemay::nif::load, nullptr,
             pelemay::nif::upgrade, nullptr)
#pragma GCC visibility pop
