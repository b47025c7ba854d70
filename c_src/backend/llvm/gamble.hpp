// What follows a filter is often a few steps of a sum, which take less time than a mispredicted
// branch. They then run for every element, and the variables that they set are put back for one
// that did not pass. Only before a step that cannot be undone is there a branch on the filter.
#pragma once

#include <optional>

#include "backend/llvm/llvm_builder.hpp"

namespace pelemay::cpu {

class Gamble {
 public:
  // Of an If on a Filter: the variables to put back, or nothing if it is better as a branch.
  static std::optional<ir::Values> stakes_of(const ir::Instruction& branch);
  static bool can_undo(const ir::Instruction& instruction);

  Gamble(const LlvmBuilder& out, Ref passed, Refs variables);

  void leave_unless_passed() const;
  void end() const;

 private:
  const LlvmBuilder& out_;
  Ref passed_;
  Refs variables_;
  Refs before_;
  LLVMBasicBlockRef end_;
};

}  // namespace pelemay::cpu
