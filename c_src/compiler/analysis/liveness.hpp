#pragma once

#include <map>
#include <set>

#include "compiler/ir/ir.hpp"

namespace pelemay::cpu {

// Which values a program still needs where it may pause or recur.
class Liveness {
 public:
  explicit Liveness(const ir::Function& program);

  // The terms to hand to the VM across a runtime call's call, or each time that a region starts
  // again.
  [[nodiscard]] ir::Values roots_at(const ir::Instruction& instruction) const;
  // What a Recur must keep in its frame.
  [[nodiscard]] const ir::Values& frame_of(const ir::Instruction& recur) const {
    return frames_.at(&recur);
  }
  [[nodiscard]] bool is_in_a_frame(ir::Value value) const { return in_frames_.contains(value); }
  [[nodiscard]] bool recurs(const ir::Instruction& recursion) const {
    return recurring_.contains(&recursion);
  }

 private:
  // Places count instructions in the order that they are written.
  struct Span {
    int from = 0;
    int to = 0;
  };

  void scan(const ir::Region& region);
  void use(const ir::Values& values);

  const ir::Function& program_;
  std::map<ir::Value, Span> spans_;  // of terms, and of all that is in a Recursion
  std::map<const ir::Instruction*, int> places_;
  std::vector<const ir::Instruction*> open_;
  std::map<const ir::Instruction*, const ir::Instruction*> targets_;
  std::set<const ir::Instruction*> recurring_;
  std::map<const ir::Instruction*, ir::Values> frames_;
  std::set<ir::Value> in_frames_;
  int place_ = 0;
};

}  // namespace pelemay::cpu
