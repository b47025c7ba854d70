#pragma once

#include "expression/expression.hpp"
#include "ir/ir.hpp"

namespace pelemay {

// Turns a site's code into IR over Elixir values: links its calls to their definitions, inlines
// its functions and compiles its patterns. Throws Refusal for anything that is not known to be
// pure. `inputs` counts the source and the captures, and `atoms` the site's atom table.
ir::Function lower(const Node& site, size_t inputs, size_t atoms);

}  // namespace pelemay
