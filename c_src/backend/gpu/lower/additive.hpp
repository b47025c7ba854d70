#pragma once

#include <optional>

#include "compiler/ir/ir.hpp"

namespace pelemay {

// Whether code over Elixir values only ever adds to `variable`, and how often it may each time that
// it runs: 0, 1, or 2 for more. Empty if it does anything else with the variable's value.
std::optional<int> additions_to(ir::Value variable, const ir::Region& code);

}  // namespace pelemay
