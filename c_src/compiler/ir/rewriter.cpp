#include "compiler/ir/rewriter.hpp"

namespace pelemay::ir {

void Rewriter::copy(const Instruction& instruction) {
  const Op op = instruction.op;
  Values operands = renamed(instruction.operands);
  if (op == Op::Loop) return copy_loop(instruction, operands);
  if (op == Op::If) {
    const auto arm = [&](size_t side) {
      return [&, side] { return rewrite_body(instruction.regions[side]); };
    };
    return rename(instruction.results, out_.branch(operands[0], arm(0), arm(1)));
  }
  if (instruction.regions.empty() && instruction.results.size() <= 1) {
    if (instruction.results.empty()) return out_.effect(op, operands, instruction.attributes());
    const Type type = source_.type_of(instruction.result());
    return rename(instruction.results, {out_.make(op, type, operands, instruction.attributes())});
  }

  Instruction clone{op, std::move(operands), instruction.immediate, instruction.flags};
  for (const Value old : instruction.parameters)
    clone.parameters.push_back(out_.parameter(source_.type_of(old)));
  rename(instruction.parameters, clone.parameters);
  for (const Region& region : instruction.regions) {
    out_.open();
    clone.regions.push_back(out_.close(rewrite_body(region)));
  }
  std::vector<Type> types;
  for (const Value old : instruction.results) types.push_back(source_.type_of(old));
  out_.set_location(instruction.location);
  rename(instruction.results, out_.append(std::move(clone), types));
}

// A value that the loop never changes is not carried, so it becomes an invariant.
void Rewriter::copy_loop(const Instruction& loop, const Values& first) {
  Values parameters;
  Values initial;
  Values next;
  Values results;
  for (size_t i = 0; i < loop.parameters.size(); ++i) {
    rename({loop.parameters[i], loop.results[i]}, {first[i], first[i]});
    if (loop.next()[i] == loop.parameters[i] || loop.next()[i] == loop.operands[i]) continue;
    parameters.push_back(loop.parameters[i]);
    initial.push_back(first[i]);
    next.push_back(loop.next()[i]);
    results.push_back(loop.results[i]);
  }
  const auto test = [&](const Values& carried) {
    rename(parameters, carried);
    return rewrite_body(loop.regions[0]);
  };
  rename(results, out_.loop(initial, test, [&](const Values&) {
    rewrite_body(loop.regions[1]);
    return renamed(next);
  }));
}

Values Rewriter::rewrite_body(const Region& region) {
  for (const Instruction& instruction : region.body) {
    out_.set_location(instruction.location);
    rewrite(instruction);
  }
  return renamed(region.outputs);
}

Value Rewriter::renamed(Value old) const {
  const Value now = renamed_.at(old.id);
  return now == Value{} && outside_ ? outside_(old) : now;
}

Values Rewriter::renamed(std::span<const Value> old) const {
  Values now;
  for (const Value value : old) now.push_back(renamed(value));
  return now;
}

void Rewriter::rename(const Values& old, const Values& now) {
  for (size_t i = 0; i < old.size(); ++i) renamed_.at(old[i].id) = now.at(i);
}

}  // namespace pelemay::ir
