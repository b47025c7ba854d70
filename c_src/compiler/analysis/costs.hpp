// These functions estimate a site's costs from its IR, before any type is known.
#pragma once

#include <cstdint>

#include "compiler/ir/ir.hpp"

namespace pelemay {

// Costs describe a block kernel.
struct Costs {
  // These are an element's nanoseconds: on the BEAM by the cheapest path, and natively at worst.
  int64_t beam = 0;
  int64_t native_worst = 0;
  // Below this many elements, entering native code costs more than it saves.
  int least_elements = 0;
};

Costs estimate_costs(const ir::Function& kernel, size_t captures);

// `fuel_for` returns the BEAM's nanoseconds for a region, without the regions inside it. A program
// counts them as it goes, to know when to look at the clock and whether it was worth running.
int64_t fuel_for(const ir::Region& region);

}  // namespace pelemay
