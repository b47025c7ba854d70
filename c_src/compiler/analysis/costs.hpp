// Rough costs of a site, read off its IR before any type is known.
#pragma once

#include <cstdint>

#include "compiler/ir/ir.hpp"

namespace pelemay {

// Of a block kernel.
struct Costs {
  // Nanoseconds an element: on the BEAM by the cheapest path, and natively at the very worst.
  int64_t beam = 0;
  int64_t native_worst = 0;
  // Below this many elements, entering native code costs more than it saves.
  int least_elements = 0;
};

Costs estimate_costs(const ir::Function& kernel, size_t captures);

// The BEAM's nanoseconds for a program's region, without the regions inside it. A program counts
// them as it goes, to know when to look at the clock and whether it was worth running.
int64_t beam_cost_of_own_work(const ir::Region& region);

}  // namespace pelemay
