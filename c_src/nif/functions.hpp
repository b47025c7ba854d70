// Makes a site from what Elixir has of it.
#pragma once

#include "runtime/call/site_handle.hpp"

namespace pelemay::nif {

// All throw Refusal or InternalError. `code` is a `t:Pelemay.Site.code/0`.
SiteCode read_code(ErlNifEnv* env, Term code);
VmFacts read_vm_facts(ErlNifEnv* env, Term settings);
Plans plan_code(const SiteCode& code);
// Also starts on its likely kernels.
std::unique_ptr<SiteHandle> open_handle(ErlNifEnv* env, KernelStore& store, const TermFacts& terms,
                                        Term code, Term settings);

}  // namespace pelemay::nif
