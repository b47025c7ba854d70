// This part of Iteration finds the counter of a range. Its step is seldom known, and is assumed to
// be 1.
#include "compiler/opt/vectorise/iteration.hpp"

namespace pelemay::vectorise {

// A range's loop tests its counter with all bits flipped if the step is negative, and then adds the
// step.
std::optional<Known> Iteration::as_counter(const Instruction& instruction,
                                           const std::vector<Known>& in) {
  const Op op = instruction.op;
  if (in.size() != 2 || !mask_.empty() || in[0].as != As::Induction ||
      source_.type_of(in[0].parameter) != Type::Int ||
      (in[1].as != As::Invariant && (!learning_ || in[1].as != As::Induction)))
    return std::nullopt;
  Known counter = in[0];
  const bool steps = op == Op::Add && counters_.contains(counter.parameter) &&
                     destinations_.contains(instruction.result()) &&
                     destinations_[instruction.result()] == counter.parameter;
  if (!steps && !(in_test_ && (op == Op::Xor || op == Op::LessEqual))) return std::nullopt;

  for (const Known& each : in) use(each);
  if (op == Op::LessEqual) {
    narrowed(counter.value, kCounter);
    counters_.insert(counter.parameter);
    bounds_.push_back({counter.parameter, counter.offset,
                       out_.make(Op::Wrap, Type::I64, {narrowed(in[1].value, kCounter)})});
    return Known{As::Invariant, out_.truth(true)};
  }
  assume(out_.apply(Op::Equal, {in[1].value, out_.constant(Type::Int, steps ? 1 : 0)}));
  counter.is_parameter = false;
  counter.offset += steps ? 1 : 0;
  return counter;
}

// This gives an induction variable after `count` iterations.
Value Iteration::advanced(Value parameter, Value count) {
  const Type type = source_.type_of(parameter);
  if (type == Type::Int)
    count = out_.make(Op::Convert, type, {count}, Format{kIndexBits + 1}.code());
  const Value moved = out_.apply(Op::Mul, {count, out_.constant(type, stride(parameter))});
  return out_.apply(Op::Add, {renamed(parameter), moved});
}

}  // namespace pelemay::vectorise
