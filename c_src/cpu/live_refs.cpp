#include "cpu/live_refs.hpp"

namespace pelemay::cpu {

LiveRefs::LiveRefs(const ir::Function& program) : program_(program) { scan(program.root); }

ir::Values LiveRefs::at(const ir::Instruction& instruction) const {
  const int place = places_.at(&instruction);
  ir::Values live;
  for (const auto& [value, span] : refs_) {
    if (span.from < place && place < span.to) live.push_back(value);
  }
  return live;
}

void LiveRefs::scan(const ir::Region& region) {
  for (const ir::Instruction& instruction : region.body) {
    const int start = places_[&instruction] = ++place_;
    use(instruction.operands);
    for (const ir::Region& inner : instruction.regions) scan(inner);

    ++place_;
    // What a loop uses from outside, its next round uses too.
    if (instruction.op == ir::Op::Loop) {
      for (auto& [value, span] : refs_) {
        if (span.from < start && span.to > start) span.to = place_;
      }
    }
    for (const ir::Value result : instruction.results) {
      if (program_.type_of(result) == ir::Type::Ref) refs_[result] = {place_, place_};
    }
  }
  ++place_;
  use(region.yields);
}

void LiveRefs::use(const ir::Values& values) {
  for (const ir::Value value : values) {
    if (const auto found = refs_.find(value); found != refs_.end()) found->second.to = place_;
  }
}

}  // namespace pelemay::cpu
