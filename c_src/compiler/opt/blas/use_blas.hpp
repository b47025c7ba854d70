#pragma once

#include <optional>

#include "compiler/ir/ir.hpp"

namespace pelemay {

// For a program over Elixir values. Where loops over one or two matrices take dot products of their
// rows, it has a runtime call work them all out first. Each dot's own loop is left for when that
// runtime call declines. Empty if the program has no dot product.
std::optional<ir::Function> use_blas(const ir::Function& program);

}  // namespace pelemay
