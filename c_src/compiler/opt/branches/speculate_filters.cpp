// Speculation runs the stages after a filter for every element, and discards their results for one
// that did not pass. They are often a few steps of a sum, which take less time than a mispredicted
// branch. The back end still branches on the filter before anything that it could not discard.
//
//     %1 = Filter %0                     %3 = Masked %1 {
//     %3 = If %1 {                         %2 = Load %p
//       %2 = Load %p            =>         output %2
//       output %2                        }
//     } { output %old }                  %4 = Select.unpredictable %1 %3 %old
#include <algorithm>

#include "compiler/analysis/definitions.hpp"
#include "compiler/opt/branches/if_converter.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

// This gives whether some path through the region can be discarded, and counts the steps on those.
bool can_discard(const Region& region, int& steps) {
  return std::ranges::all_of(region.body, [&](const Instruction& each) {
    steps += each.op == Op::BitsOfRef || each.op == Op::RefOfBits ? 0 : 1;
    if (each.op != Op::If) return each.can_speculate();
    const bool then = can_discard(each.regions[0], steps);
    return can_discard(each.regions[1], steps) || then;
  });
}

class Speculation : public IfConverter {
 public:
  explicit Speculation(const Function& function) : IfConverter(function), definitions_(function) {
    select_flags_ = kUnpredictable;
  }

 private:
  void rewrite(const Instruction& instruction) override {
    if (is_speculating_ || !pays(instruction)) return copy(instruction);
    is_speculating_ = true;
    convert(instruction, renamed(instruction.operands[0]));
    is_speculating_ = false;
  }

  Values rewrite_side(const Region& side) override {
    return side.body.empty() ? renamed(side.outputs) : wrap(side);
  }

  [[nodiscard]] bool pays(const Instruction& branch) const {
    constexpr int kMostSteps = 140;
    constexpr size_t kMostResults = 6;
    int steps = 0;
    return branch.op == Op::If && definitions_.of(branch.operands[0]).op == Op::Filter &&
           branch.regions[1].body.empty() && branch.results.size() <= kMostResults &&
           can_discard(branch.regions[0], steps) && steps <= kMostSteps;
  }

  Definitions definitions_;
  bool is_speculating_ = false;
};

}  // namespace

Function speculate_filters(const Function& function) { return Speculation(function).run(); }

}  // namespace pelemay
