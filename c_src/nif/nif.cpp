// The functions of `Pelemay.Runtime.Native`, which documents them.
#include "nif/convert.hpp"
#include "nif/resource.hpp"
#include "nif/run.hpp"
#include "nif/site_handle.hpp"
#include "runtime/startup.hpp"
#include "support/errors.hpp"
#include "support/thread.hpp"

namespace pelemay::nif {
namespace {

// Made once for the life of the process: kernels outlive the application and the module.
std::atomic<KernelStore*> store = nullptr;
std::atomic<bool> inline_terms = false;

VmFacts read_vm_facts(ErlNifEnv* env, Term facts) {
  const auto flag = [&](const char* key) { return flag_field(env, facts, key); };
  return {flag("negation_is_ieee"),     flag("subtraction_is_ieee"), flag("abs_clears_sign"),
          flag("abs_keeps_sign"),       flag("zeros_are_distinct"),  flag("rounding_keeps_sign"),
          flag("rounding_clears_sign"), flag("rounding_keeps_zero")};
}

Recipe plan_recipe(ErlNifEnv* env, Term code) {
  Recipe recipe;
  recipe.code = {text_field(env, code, "expression"), count_field(env, code, "captures"),
                 list_field(env, code, "atoms").size()};
  run_on_compiler_stack([&recipe] { recipe.plan = plan_site(recipe.code); });
  return recipe;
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
    inline_terms = inline_terms_work(env, field(env, settings, "samples"));
    store =
        start_kernel_store({text_field(env, settings, "backend_library"),
                            text_field(env, settings, "cpu"), text_field(env, settings, "versions"),
                            read_vm_facts(env, field(env, settings, "vm"))})
            .release();
  }
  const Target& target = store.load()->target();
  return make_map(env, {{"name", make_text(env, target.name)},
                        {"vector_bits", enif_make_int(env, target.vector_bits)}});
}

Term check(ErlNifEnv* env, const Term* argv) {
  return enif_make_int(env, plan_recipe(env, argv[0]).plan.costs.least_elements);
}

Term open_site(ErlNifEnv* env, const Term* argv) {
  if (store == nullptr) throw InternalError("the CPU back end has not been started");
  const Term code = argv[0];
  const Term settings = argv[1];
  Recipe recipe = plan_recipe(env, code);
  recipe.key = store.load()->key_of(recipe.plan);
  recipe.cache_folder = text_field(env, settings, "cache_dir");
  recipe.dump_folder = text_field(env, settings, "dump_dir");
  recipe.dump_name = text_field(env, settings, "dump_name");

  auto handle = std::make_unique<SiteHandle>();
  handle->atoms = list_field(env, code, "atoms");
  handle->captures = recipe.code.captures;
  handle->forced = flag_field(env, settings, "forced");
  handle->inline_terms = inline_terms && flag_field(env, settings, "inline_terms");
  handle->site = std::make_shared<Site>(*store, std::move(recipe));
  handle->site->preload(flag_field(env, settings, "source_is_range"));
  return Resource<SiteHandle>::make(env, std::move(handle));
}

Term notify(ErlNifEnv* env, const Term* argv) {
  ErlNifPid caller;
  enif_self(env, &caller);
  const std::shared_ptr<ErlNifEnv> own(enif_alloc_env(), enif_free_env);
  const Term message = enif_make_copy(own.get(), argv[2]);
  const bool all = argv[1] == enif_make_atom(env, "all");
  const bool later = handle_of(env, argv[0]).site->when_settled(all, [=] {
    enif_send(nullptr, &caller, own.get(), message);
  });
  return enif_make_atom(env, later ? "later" : "settled");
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
                                      {"way_out", make_text(env, refusal.way_out())}}));
  } catch (const std::exception& error) {
    return make_tagged(env, "error", make_text(env, error.what()));
  }
}

int load(ErlNifEnv* env, void**, Term) {
  return Resource<SiteHandle>::open_type(env, "site") && open_run(env) ? 0 : 1;
}

int upgrade(ErlNifEnv* env, void** data, void**, Term info) { return load(env, data, info); }

// The dirty ones wait for the compiler's threads or for the disk.
ErlNifFunc functions[] = {
    {"start", 1, guarded<start>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"check", 1, guarded<check>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"open_site", 2, guarded<open_site>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"notify", 3, guarded<notify>, 0},
    {"describe", 1, guarded<describe_site>, 0},
    {"run", 3, run, 0},
};

}  // namespace
}  // namespace pelemay::nif

#pragma GCC visibility push(default)
ERL_NIF_INIT(Elixir.Pelemay.Runtime.Native, pelemay::nif::functions, pelemay::nif::load, nullptr,
             pelemay::nif::upgrade, nullptr)
#pragma GCC visibility pop
