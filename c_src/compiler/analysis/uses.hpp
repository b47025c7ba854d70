// How a site's code uses its variables, which decides whether a pipeline can go on through one.
#pragma once

#include <set>
#include <span>

#include "compiler/ast/ast.hpp"

namespace pelemay {

// Whether `code` is sure to evaluate the variable just once. Without `with_lengths`, taking its
// length does not count.
bool uses_once(std::span<const Node> code, const Node& variable, bool with_lengths);

// The variables that a block binds and code after that block uses, as `a` in `b = (a = 1; 2); a`.
// Each is the node in the pattern that binds it.
std::set<const Node*> leaking_variables(const Node& site);

}  // namespace pelemay
