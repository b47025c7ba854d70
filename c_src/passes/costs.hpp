// Rough costs of a site, read off its IR before any type is known.
#pragma once

#include <cstdint>

#include "ir/ir.hpp"

namespace pelemay {

struct Costs {
  // Nanoseconds an element: on the BEAM by the cheapest path, and natively at the very worst.
  int64_t beam = 0;
  int64_t native_worst = 0;
  // Below this many elements, entering native code costs more than it saves.
  int least_elements = 0;
};

// `stages` counts the loops that were fused into `kernel`.
Costs estimate_costs(const ir::Function& kernel, int stages, size_t captures);

}  // namespace pelemay
