// Turns a site's code into IR over Elixir values: links its calls to their definitions, inlines its
// functions, fuses its stages and compiles its patterns.
#pragma once

#include "backend/gpu/lower/device_plan.hpp"
#include "compiler/ast/ast.hpp"
#include "compiler/lower/elixir_builder.hpp"

namespace pelemay {

// `inputs` counts the source and the captures, and `atoms` the site's atom table.
struct SiteShape {
  size_t inputs = 0;
  size_t atoms = 0;
};

// As the work for each element of a block, ending in one Emit or Sum. Empty unless the site maps
// its source, and perhaps sums it, with operations that vector code has.
std::optional<ir::Function> lower_for_blocks(const Node& site, SiteShape shape);

struct LoweredProgram {
  ir::Function program;
  Pace pace;
  // The program for many threads, and then its tasks. Empty if nothing in it is worth dividing.
  std::vector<ir::Function> partitioned;
};

// Throws Refusal for anything that is not known to be pure.
LoweredProgram lower_as_program(const Node& site, SiteShape shape, bool partitions_work);

// Throws Refusal unless the site's elements can run side by side.
DevicePlan lower_for_device(const Node& site, SiteShape shape);

}  // namespace pelemay
