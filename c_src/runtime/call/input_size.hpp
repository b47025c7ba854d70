#pragma once

#include "runtime/call/site_handle.hpp"

namespace pelemay::nif {

// One of `Feedback::kSizes`: about the logarithm of the product of the inputs' sizes.
int size_class(ErlNifEnv* env, const SiteHandle& handle, Term first_input, Term others);

}  // namespace pelemay::nif
