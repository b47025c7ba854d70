// A lane iteration is one iteration of an inner loop that goes on to another, as code with no
// branch. Each lane of a LaneLoop runs it for a different element.
#pragma once

#include <map>
#include <optional>

#include "compiler/analysis/definitions.hpp"
#include "compiler/ir/rewriter.hpp"

namespace pelemay::ir {

struct LaneIteration {
  // The columns are the values that differ between lanes. The first `changed` of them are
  // parameters of the loop that an iteration changes.
  Values columns;
  size_t changed = 0;
  std::map<Value, Wide> constants;  // the parameters that are constant in all such iterations
  Values shared;                    // the values that are the same in every lane
  int lane_bits = 64;               // With 32, every integer must be within kLaneWindow.
  // With fewer lanes than this at work, scalar code is faster. It overlaps the divisions of one
  // element, so a loop that divides needs more.
  int least_lanes = 3;
  Wide spent = 0;
};

constexpr Wide kLaneWindow = Wide{1} << 30;

struct InnerLoop {
  const Function& source;
  const Definitions& definitions;
  const Instruction& loop;
};

// This is empty unless the loop only computes with numbers, and its test is a Bool that it carries.
// `varies` tells whether a value from before the loop differs between elements.
std::optional<LaneIteration> plan_lane_iteration(const InnerLoop& inner,
                                                 const std::function<bool(Value)>& varies);

// This makes the region of a LaneLoop. `shared` gives the new value of one of the plan's.
Region make_lane_iteration(Builder& out, const InnerLoop& inner, const LaneIteration& plan,
                           const Rewriter::Lookup& shared);

}  // namespace pelemay::ir
