// Lowering turns a site's code into IR over Elixir values. It links calls to their definitions,
// inlines functions, fuses stages and compiles patterns. It throws Refusal for any code that is not
// known to be pure.
#pragma once

#include <optional>

#include "compiler/ast/ast.hpp"
#include "compiler/ir/ir.hpp"

namespace pelemay {

class LoweringTarget;

struct SiteTree {
  Node code;
  size_t inputs = 0;  // the source and the captures
  size_t atoms = 0;
};

// `lower_for` lowers a whole site, which ends by passing its result to the runtime call `finish`.
ir::Function lower_for(LoweringTarget& target, const SiteTree& site);

// `lower_for_blocks` returns the work for one element, which ends in an Emit or a Sum. It returns
// nothing unless the site maps its source, and perhaps sums it, with operations that vector code
// has.
std::optional<ir::Function> lower_for_blocks(const SiteTree& site, bool unrolls);

// A Growth says how a site's work grows with its inputs, which lowering learns on the way.
struct Growth {
  std::optional<int> driver;  // the first input that the site walks
  bool nests = false;         // Loops nest, so a short input may be much work.
  bool unrelated = false;     // The site may stop early, or makes its own elements.
};

struct LoweredProgram {
  ir::Function program;
  Growth growth;
  // This holds the program for many threads and then its tasks, if any work is worth partitioning.
  std::vector<ir::Function> partitioned;
  std::vector<ir::Function> procedures;  // for all of those
};

LoweredProgram lower_as_program(const SiteTree& site, bool partitions_work);

}  // namespace pelemay
