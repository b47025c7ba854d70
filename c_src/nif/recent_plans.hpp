#pragma once

#include "passes/pipeline.hpp"

namespace pelemay::nif {

// As `plan_site`, on any stack. It remembers recent plans, since planning takes most of the time of
// loading a module, and a module that is loaded again has mostly the same sites.
Plans plan_code(const SiteCode& code);

}  // namespace pelemay::nif
