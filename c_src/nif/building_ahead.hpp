// The NIFs of `mix compile.pelemay` and of a saved profile.
#pragma once

#include "runtime/call/site_handle.hpp"

namespace pelemay::nif {

Term build_ahead(ErlNifEnv* env, Term code, Term order);
// The lines of a profile: the kernels that the site's calls have needed.
Term kernels_in_use(ErlNifEnv* env, const SiteHandle& handle);

}  // namespace pelemay::nif
