// If-conversion replaces a branch with both of its sides and a choice between their outputs. A side
// runs under a mask, which is the condition on which it would have run, and its checks fail only
// where that holds. No pure operation traps, so the others need no mask.
//
//     %2 = If %0 {                    %2 = Not %0
//       Check %1                      %3 = Or %2 %1
//       output %a           =>        Check %3
//     } { output %b }                 %4 = Select %0 %a %b
//
// Every pass that removes branches derives from this class, and decides which ones to convert.
#pragma once

#include "compiler/ir/rewriter.hpp"

namespace pelemay::ir {

class IfConverter : public Rewriter {
 public:
  using Rewriter::Rewriter;

 protected:
  // A mask is the conjunction of some tests, each with the outcome that it must have.
  using Mask = std::vector<std::pair<Value, bool>>;

  // This masks checks, and weighs what a masked side spends. It copies everything else.
  void rewrite(const Instruction& instruction) override;

  // `test` is the new value of the branch's test.
  void convert(const Instruction& branch, Value test);
  // This keeps one side only. The caller has made sure that the branch goes that way.
  void follow(const Instruction& branch, bool outcome);
  // This adds a check that fails only under the mask.
  void require(Value holds, BailoutReason otherwise);
  // This rewrites a side as the region of a Masked, for code that cannot simply run everywhere.
  Values wrap(const Region& side);

  // A subclass may keep its own account of time, and of what the old values have become.
  virtual void spend(Wide nanoseconds) { out_.effect(Op::Spend, {}, nanoseconds); }
  virtual Values rewrite_side(const Region& side) { return rewrite_body(side); }
  virtual void merge(const Instruction& branch, Value test, const Values& then,
                     const Values& otherwise);
  virtual void forward(const Values& results, const Values& outputs) {
    rename(results, renamed(outputs));
  }

  Mask mask_;
  int select_flags_ = 0;

 private:
  Value is_active();
};

}  // namespace pelemay::ir
