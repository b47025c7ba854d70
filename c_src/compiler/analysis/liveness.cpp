#include "compiler/analysis/liveness.hpp"

namespace pelemay::cpu {

using ir::Op;

Liveness::Liveness(const ir::Function& program) : program_(program) {
  scan(program.root);
  for (const auto& [recur, recursion] : targets_) {
    const int start = places_.at(recursion);
    const int place = places_.at(recur);
    ir::Values& frame = frames_[recur];
    for (const auto& [value, span] : spans_) {
      if (start < span.from && span.from < place && place < span.to) frame.push_back(value);
    }
    in_frames_.insert(frame.begin(), frame.end());
    recurring_.insert(recursion);
  }
}

ir::Values Liveness::roots_at(const ir::Instruction& instruction) const {
  const int place = places_.at(&instruction);
  ir::Values live;
  for (const auto& [value, span] : spans_) {
    if (span.from < place && place < span.to && program_.type_of(value) == ir::Type::Ref)
      live.push_back(value);
  }
  return live;
}

void Liveness::scan(const ir::Region& region) {
  for (const ir::Instruction& instruction : region.body) {
    const int start = places_[&instruction] = ++place_;
    use(instruction.operands);
    if (instruction.op == Op::Recur)
      targets_[&instruction] =
          open_.at(open_.size() - 1 - static_cast<size_t>(instruction.immediate));
    if (instruction.op == Op::Recursion) open_.push_back(&instruction);
    for (const ir::Region& inner : instruction.regions) scan(inner);
    if (instruction.op == Op::Recursion) open_.pop_back();

    ++place_;
    // What a loop uses from outside, its next iteration uses too.
    if (instruction.op == Op::Loop || instruction.op == Op::Recursion) {
      for (auto& [value, span] : spans_) {
        if (span.from < start && span.to > start) span.to = place_;
      }
    }
    for (const ir::Value result : instruction.results) {
      if (program_.type_of(result) == ir::Type::Ref || !open_.empty())
        spans_[result] = {place_, place_};
    }
  }
  ++place_;
  use(region.outputs);
}

void Liveness::use(const ir::Values& values) {
  for (const ir::Value value : values) {
    if (const auto found = spans_.find(value); found != spans_.end()) found->second.to = place_;
  }
}

}  // namespace pelemay::cpu
