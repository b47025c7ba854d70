// This analysis recognises a reduction by addition, whose terms a device can compute apart.
#pragma once

#include <optional>

#include "compiler/ir/ir.hpp"

namespace pelemay {

// `additions_to` returns how many terms one run of `code` may add to the variable: 0, 1, or 2 for
// more. It returns nothing if the code does anything else with the variable's value.
std::optional<int> additions_to(ir::Value variable, const ir::Region& code);

}  // namespace pelemay
