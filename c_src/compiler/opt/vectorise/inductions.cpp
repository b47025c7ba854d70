// A range that the loop walks. Its step is seldom known, and is taken to be 1.
#include "compiler/opt/vectorise/iteration.hpp"

namespace pelemay::vectorise {

// The loop tests its counter with all bits flipped if the step is negative, and then adds the step.
std::optional<Known> Iteration::as_counter(const Instruction& instruction,
                                           const std::vector<Known>& in) {
  const Op op = instruction.op;
  if (in.size() != 2 || masked_ || in[0].as != As::Induction ||
      source_.type_of(in[0].variable) != Type::Int)
    return std::nullopt;
  if (in[1].as != As::Invariant && (!learning_ || in[1].as != As::Induction)) return std::nullopt;
  const Value other = in[1].as == As::Induction ? start_of(in[1].variable) : in[1].value;
  const auto look_at_both = [&] {
    for (const Known& each : in) look_at(each);
  };
  const auto assume_other_is = [&](Wide value) {
    look_at_both();
    assume(out_.apply(Op::Equal, {other, out_.constant(Type::Int, value)}));
  };

  Known counter = in[0];
  counter.is_as_read = false;
  if (in_test_ && op == Op::Xor) {
    assume_other_is(0);
    return counter;
  }
  if (in_test_ && op == Op::LessEqual) {
    look_at_both();
    narrowed(start_of(counter.variable), kCounter);
    counters_.insert(counter.variable);
    bounds_.push_back({counter.variable, counter.offset,
                       out_.make(Op::Wrap, Type::I64, {narrowed(other, kCounter)})});
    return Known{As::Invariant, out_.truth(true)};
  }
  if (op != Op::Add || !counters_.contains(counter.variable) ||
      destinations_[instruction.result()] != counter.variable)
    return std::nullopt;
  assume_other_is(1);
  ++counter.offset;
  return counter;
}

Value Iteration::word_of_start(Value variable) {
  const Value start = start_of(variable);
  return out_.type_of(start) == Type::Int ? out_.make(Op::Wrap, Type::I64, {start}) : start;
}

}  // namespace pelemay::vectorise
