#include "compiler/opt/branches/if_converter.hpp"

#include <utility>

namespace pelemay::ir {

// A side is taken to run half as often as its branch.
void IfConverter::rewrite(const Instruction& instruction) {
  if (instruction.op == Op::Check) {
    require(renamed(instruction.operands[0]), instruction.bailout().reason);
  } else if (instruction.op == Op::Spend && instruction.operands.empty()) {
    spend(instruction.immediate >> std::min<size_t>(mask_.size(), 64));
  } else {
    copy(instruction);
  }
}

void IfConverter::convert(const Instruction& branch, Value test) {
  if (const auto known = out_.constant_of(test)) return follow(branch, *known != 0);
  mask_.emplace_back(test, true);
  const Values then = rewrite_side(branch.regions[0]);
  mask_.back().second = false;
  const Values otherwise = rewrite_side(branch.regions[1]);
  mask_.pop_back();
  out_.set_location(branch.location);
  merge(branch, test, then, otherwise);
}

void IfConverter::merge(const Instruction& branch, Value test, const Values& then,
                        const Values& otherwise) {
  for (size_t i = 0; i < then.size(); ++i) {
    rename({branch.results[i]},
           {out_.apply(Op::Select, {test, then[i], otherwise[i]}, {0, select_flags_})});
  }
}

void IfConverter::follow(const Instruction& branch, bool outcome) {
  const Region& side = branch.regions[outcome ? 0 : 1];
  rewrite_body(side);
  forward(branch.results, side.outputs);
}

void IfConverter::require(Value holds, BailoutReason otherwise) {
  out_.check(out_.either(out_.negated(is_active()), holds), otherwise);
}

Values IfConverter::wrap(const Region& side) {
  const Value active = is_active();
  const Mask outer = std::exchange(mask_, {});
  out_.open();
  Region region = out_.close(rewrite_body(side));
  mask_ = outer;
  return out_.nest(Op::Masked, {active}, std::move(region));
}

Value IfConverter::is_active() {
  Value active = out_.truth(true);
  for (const auto& [test, outcome] : mask_)
    active = out_.both(active, outcome ? test : out_.negated(test));
  return active;
}

}  // namespace pelemay::ir
