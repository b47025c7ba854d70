// A look-ahead runs the next iterations of an outer loop speculatively, with no effect and no exit,
// to learn how its inner loop will start in each.
#pragma once

#include <set>

#include "compiler/analysis/definitions.hpp"
#include "compiler/ir/rewriter.hpp"

namespace pelemay::ir {

// A stale value depends on the inner loop, or on what follows it, so a look-ahead cannot know it.
std::set<Value> stale_values(const Definitions& definitions, const Instruction& outer,
                             const Instruction& inner);

class LookAhead : public Rewriter {
 public:
  // This makes the code for one start of the inner loop. `is_sound` is false if the real iteration
  // would have stopped before it.
  using Note = std::function<void(const Lookup& renamed, Value is_sound)>;

  using Rewriter::Rewriter;

  // This adds the loop, which starts at the current iteration and ends when `wants_more` is false.
  void emit(const Instruction& outer, const Instruction& inner, const std::set<Value>& stale,
            int most_iterations, const std::function<Value()>& wants_more, Note note);

 private:
  void rewrite(const Instruction& instruction) override;

  const Instruction* inner_ = nullptr;
  Note note_;
  Value is_sound_;  // a variable
  bool is_past_inner_ = false;
};

}  // namespace pelemay::ir
