#pragma once

#include "runtime/call/site_handle.hpp"
#include "runtime/terms/resource.hpp"

namespace pelemay::nif {

// The native state of a call between its slices. Its term passes through Elixir, so only the
// process that made the call gets it back, and only beside the site that it refers to.
template <typename State>
class SuspendedCall {
 public:
  static bool open_type(ErlNifEnv* env, const char* name) {
    return Resource<Kept>::open_type(env, name);
  }

  template <typename... Arguments>
  static Term make(ErlNifEnv* env, const SiteHandle& site, Arguments&&... arguments) {
    std::unique_ptr<Kept> kept(new Kept{State(std::forward<Arguments>(arguments)...), &site});
    enif_self(env, &kept->caller);
    return Resource<Kept>::make(env, std::move(kept));
  }

  // Null for any other term, site or process.
  static State* get(ErlNifEnv* env, Term term, const SiteHandle* site) {
    Kept* const kept = Resource<Kept>::get(env, term);
    ErlNifPid caller;
    enif_self(env, &caller);
    const bool is_own =
        kept != nullptr && kept->site == site && enif_compare_pids(&kept->caller, &caller) == 0;
    return is_own ? &kept->state : nullptr;
  }

 private:
  struct Kept {
    State state;
    const SiteHandle* site;
    ErlNifPid caller{};
  };
};

}  // namespace pelemay::nif
