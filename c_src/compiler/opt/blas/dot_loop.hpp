// This analysis recognises a dot product by symbolic execution of one iteration, so it does not
// matter which functions of Enum the loop came from.
#pragma once

#include "compiler/analysis/definitions.hpp"

namespace pelemay {

// A DotLoop only adds the products of two enumerables' elements to the variable `sum`.
struct DotLoop {
  std::array<ir::Value, 2> enumerables;
  ir::Value sum;
};

std::optional<DotLoop> as_dot_loop(const ir::Instruction& loop, const ir::Definitions& definitions);

}  // namespace pelemay
