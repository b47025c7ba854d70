// Works out what many rounds of a loop over bitstrings or a range do, so that they can run as one
// Vector.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "compiler/ir/builder.hpp"

namespace pelemay {

// What a version of the loop takes for granted. It tests all that before each chunk.
struct Guesses {
  // The way of each branch that is the same in every iteration, in the order that they are met. It
  // is made longer, with `true`, if it is too short.
  std::vector<bool> ways;
  // Whether the integers that are the same in every iteration have 16 bits, and whether there were
  // any.
  bool small_integers = true;
  bool met_integers = false;
  bool floats_in_any_order = false;  // in a sum
  // Whether a branch that sets variables runs under a mask, as a filter before a sum can.
  bool masks_sets = false;
  std::set<ir::Value> no_sums;  // the variables that are added to, but are used in other ways too
};

struct Chunk {
  // Whether the guesses hold.
  ir::Value fits;
  // Makes the code that runs a chunk, and gives how many rounds must then run one by one.
  std::function<ir::Value()> run;
};

// Adds the code for `fits` to `out`. `outside` gives the new value of one from before the loop.
// Empty if the rounds depend on each other, or call anything, or neither write a bitstring nor add
// up.
std::optional<Chunk> plan_chunk(ir::Builder& out, const ir::Function& source,
                                const ir::Instruction& loop,
                                const std::function<ir::Value(ir::Value)>& outside,
                                Guesses& guesses);

}  // namespace pelemay
