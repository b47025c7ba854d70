#pragma once

#include <map>
#include <optional>

#include "compiler/ir/ir.hpp"

namespace pelemay {

using Definitions = std::map<ir::Value, const ir::Instruction*>;

// A loop that only adds the products of two enumerables' elements to the variable `sum`.
struct DotLoop {
  std::array<ir::Value, 2> enumerables;
  ir::Value sum;
};

// By what an iteration does, so it does not matter which functions of Enum the loop came from.
std::optional<DotLoop> as_dot_loop(const ir::Instruction& loop, const Definitions& definitions);

}  // namespace pelemay
