// Dead code elimination, by mark and sweep, keeps only what an effect needs. It is optimistic, so a
// carried value that feeds only itself goes too. Typed code alone may have it, because an unused
// operation on terms may still raise.
//
//     %2 = Mul %0 %1
//     %3 = Add %0 %1       =>       %2 = Add %0 %1
//     Emit %3                       Emit %2
#include <algorithm>
#include <ranges>

#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

class Sweep {
 public:
  explicit Sweep(Function& function) : live_(function.types.size()) {
    // Marks reach a loop's start from its end only on the next time through.
    for (size_t before = SIZE_MAX; before != marks_;) {
      before = marks_;
      visit(function.root);
    }
    sweeps_ = true;
    visit(function.root);
  }

 private:
  // This gives whether anything in the region is needed.
  bool visit(Region& region) {
    std::vector<bool> kept;
    for (Instruction& each : region.body | std::views::reverse) kept.push_back(visit(each));
    if (sweeps_) {
      const Instruction* const last = region.body.data() + region.body.size() - 1;
      std::erase_if(region.body, [&](const Instruction& each) { return !kept[last - &each]; });
    }
    return std::ranges::count(kept, true) > 0;
  }

  bool visit(Instruction& instruction) {
    const bool chooses = instruction.op == Op::If || instruction.op == Op::Masked;
    const size_t fixed = instruction.operands.size() - instruction.parameters.size();
    const size_t outputs = instruction.regions.empty() ? 0 : instruction.next().size();
    for (size_t i = outputs; i-- > 0;) visit_output(instruction, i, fixed);
    if (instruction.op == Op::Loop) mark(instruction.regions[0].outputs[0]);

    const Effect effect = info(instruction.op).effect;
    bool needed = !chooses && (effect == Effect::Fails || effect == Effect::Ordered);
    for (Region& inner : instruction.regions) needed |= visit(inner);
    for (const Value result : instruction.results) needed |= live_[result.id];
    for (size_t i = 0; needed && i < fixed; ++i) mark(instruction.operands[i]);
    return needed;
  }

  void visit_output(Instruction& owner, size_t index, size_t fixed) {
    const bool carries = info(owner.op).has(kCarries);
    const auto sides = std::span(owner.regions).last(carries ? 1 : owner.regions.size());
    if (live_[owner.results[index].id] || (carries && live_[owner.parameters[index].id])) {
      for (const Region& side : sides) mark(side.outputs[index]);
      if (carries) mark(owner.operands[fixed + index]);
    } else if (sweeps_) {
      const auto erase = [](Values& values, size_t at) {
        values.erase(values.begin() + static_cast<ptrdiff_t>(at));
      };
      for (Region& side : sides) erase(side.outputs, index);
      erase(owner.results, index);
      if (carries) erase(owner.parameters, index);
      if (carries) erase(owner.operands, fixed + index);
    }
  }

  void mark(Value value) {
    marks_ += live_[value.id] ? 0 : 1;
    live_[value.id] = true;
  }

  std::vector<bool> live_;
  size_t marks_ = 0;
  bool sweeps_ = false;
};

}  // namespace

Function remove_dead_code(const Function& function) {
  Function swept = function;
  const Sweep sweep(swept);
  return swept;
}

}  // namespace pelemay
