// An iteration of a tail recursion over numbers that goes on to another, as code with no branch.
#pragma once

#include <map>
#include <optional>

#include "compiler/ir/builder.hpp"

namespace pelemay {

struct LaneIteration {
  // What it reads that differs between elements: first the variables that it changes, then other
  // variables and values.
  ir::Values columns;
  size_t changed = 0;
  // Variables that hold these constants in all such rounds.
  std::map<ir::Value, Wide> constants;
  // The values that are the same for every element.
  ir::Values shared;
  // With 32, every integer must be within kLaneWindow.
  int lane_bits = 64;
  Wide spent = 0;
};

constexpr Wide kLaneWindow = Wide{1} << 30;

// Empty unless `loop` is such a recursion. `varies` tells whether a value differs between elements.
std::optional<LaneIteration> plan_lane_iteration(const ir::Function& source,
                                                 const ir::Instruction& loop,
                                                 const std::function<bool(ir::Value)>& varies);

// Makes the region of a Lanes. `shared` gives the new value of one of the plan's.
ir::Region make_lane_iteration(ir::Builder& out, const ir::Function& source,
                               const ir::Instruction& loop, const LaneIteration& plan,
                               const std::function<ir::Value(ir::Value)>& shared);

}  // namespace pelemay
