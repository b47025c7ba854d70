// These analyses find how a site's code uses its variables, which decides whether a pipeline can
// stay fused through one.
#pragma once

#include <set>
#include <span>

#include "compiler/ast/ast.hpp"

namespace pelemay {

// `uses_once` returns whether `code` is sure to evaluate the variable just once. Without
// `with_lengths`, taking its length does not count.
bool uses_once(std::span<const Node> code, const Node& variable, bool with_lengths);

// A variable leaks if a block binds it and later code uses it, as `a` does in `b = (a = 1; 2); a`.
// `leaking_variables` returns the node in the pattern that binds each.
std::set<const Node*> leaking_variables(const Node& site);

}  // namespace pelemay
