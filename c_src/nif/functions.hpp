// These are the functions of `Pelemay.Nif` that have files of their own, and what they share with
// nif.cpp. That module documents them. They all throw Refusal or InternalError.
#pragma once

#include "runtime/call/site_handle.hpp"
#include "runtime/terms/conversions.hpp"
#include "runtime/terms/resource.hpp"
#include "support/errors.hpp"

namespace pelemay::nif {

using namespace runtime;

Term start(ErlNifEnv* env, const Term* argv);
Term check(ErlNifEnv* env, const Term* argv);
Term open_site(ErlNifEnv* env, const Term* argv);
Term build_ahead(ErlNifEnv* env, const Term* argv);
Term list_kernels(ErlNifEnv* env, const Term* argv);
Term describe(ErlNifEnv* env, const Term* argv);

// `code` is a `t:Pelemay.Site.code/0`.
SiteCode read_code(ErlNifEnv* env, Term code);
VmFacts read_vm_facts(ErlNifEnv* env, Term settings);

inline SiteHandle& handle_of(ErlNifEnv* env, Term site) {
  SiteHandle* handle = Resource<SiteHandle>::get(env, site);
  if (handle == nullptr) throw InternalError("the site belongs to another build of Pelemay");
  return *handle;
}

}  // namespace pelemay::nif
