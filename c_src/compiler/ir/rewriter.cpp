#include "compiler/ir/rewriter.hpp"

namespace pelemay::ir {

void Rewriter::copy(const Instruction& instruction) {
  const Values operands = renamed(instruction.operands);
  if (instruction.op == Op::If) {
    const auto arm = [&](size_t side) {
      return [&, side] { return rewrite_body(instruction.regions[side]); };
    };
    rename(instruction.results, out_.branch(operands[0], arm(0), arm(1)));
  } else if (!instruction.regions.empty()) {
    std::vector<Region> regions;
    for (const Region& region : instruction.regions) {
      out_.open();
      regions.push_back(out_.close(rewrite_body(region)));
    }
    out_.set_line(instruction.line);
    rename(instruction.results,
           out_.nest(instruction.op, operands, std::move(regions), instruction.immediate));
  } else if (instruction.results.size() == 2) {
    const auto [tag, word] =
        out_.call(static_cast<PelemayRuntimeCall>(instruction.immediate), operands);
    rename(instruction.results, {tag, word});
  } else if (instruction.results.empty()) {
    out_.effect(instruction.op, operands, instruction.immediate);
  } else {
    const Type type = source_.type_of(instruction.result());
    rename(instruction.results, {out_.make(instruction.op, type, operands, instruction.immediate)});
  }
}

Values Rewriter::rewrite_body(const Region& region) {
  for (const Instruction& instruction : region.body) {
    out_.set_line(instruction.line);
    rewrite(instruction);
  }
  return renamed(region.outputs);
}

Values Rewriter::renamed(const Values& old) const {
  Values now;
  for (const Value value : old) now.push_back(renamed(value));
  return now;
}

void Rewriter::rename(const Values& old, const Values& now) {
  for (size_t i = 0; i < old.size(); ++i) renamed_.at(old[i].id) = now.at(i);
}

}  // namespace pelemay::ir
