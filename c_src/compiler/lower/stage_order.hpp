// Fused stages take turns, and a stage may run later than it is written. That shows only if code
// that never ends, or not for hours, comes before an error that Elixir would have raised first.
// This finds the stages for which it could, so that the site can be lowered again with those run in
// their place.
#pragma once

#include <array>
#include <deque>
#include <set>

#include "compiler/lower/partial.hpp"

namespace pelemay {

class StageOrder {
 public:
  // What the code at `node` gives, as the code around it should take it.
  Partial admit(ElixirBuilder& out, const Node& node, Partial result);
  // For a variable that names an eager pipeline, which one use runs and whose length others take.
  // It counts its elements as it runs, unless a length was wanted before that.
  Partial counted(ElixirBuilder& out, const Node& variable, const Partial& pipeline);
  // For code that may never end.
  void note_endless_code();
  // For a loop over a list or a range, just before it is made.
  void note_walk(ElixirBuilder& out, ir::Value items);
  // Whether the last lowering was in a wrong order. Gets ready for the next.
  bool must_lower_again();

 private:
  struct Stage {
    const Node* node;
    enum class State : uint8_t { Waiting, Running, Finished } state = State::Waiting;
  };

  std::deque<Stage> stages_;
  std::set<const Node*> in_place_;
  bool found_more_ = false;
  // Whether a walk outside any loop, and one inside a loop, had to check the length of a range.
  std::array<bool, 2> checks_ranges_{};
};

}  // namespace pelemay
