// Fusion delays a stage: its later elements wait while other code runs. That shows only if code
// that never ends, or not for hours, comes before an error that Elixir would have raised first. A
// ProgramTarget finds the stages for which that could happen, and the site is then lowered again
// with those stages unfused.
#pragma once

#include <array>
#include <deque>
#include <set>

#include "compiler/lower/target.hpp"

namespace pelemay {

// A StageOrder is what one lowering of a site tells the next.
struct StageOrder {
  std::set<const Node*> unfused;
  // These say whether a walk outside any loop, and one inside a loop, checks a range's length.
  std::array<bool, 2> checks_ranges{};
};

class ProgramTarget : public LoweringTarget {
 public:
  ProgramTarget(StageOrder& order, Procedures* shared) : order_(order) { procedures = shared; }

  Partial stage(const Node& node, Partial result) override;
  Partial counted(const Node& variable, const Partial& pipeline) override;
  void before_walk(Value items) override;
  void before_endless_code() override;

  bool must_lower_again = false;

 protected:
  // `checks_length` decides whether a walk must bail out on a long range.
  virtual bool checks_length(bool is_inner, bool multiplies);

  StageOrder& order_;

 private:
  struct Stage {
    const Node* node;
    bool waits = true;  // The code that is being built runs while the stage has elements to go.
  };

  void unfuse(const Node& node) { must_lower_again |= order_.unfused.insert(&node).second; }

  std::deque<Stage> stages_;
};

// `until_stages_settle` repeats a lowering on new targets until it unfuses no more stages.
ir::Function until_stages_settle(StageOrder& order, Procedures* procedures,
                                 const std::function<ir::Function(LoweringTarget&)>& lower);

}  // namespace pelemay
