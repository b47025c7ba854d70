#include "compiler/opt/vectorise/iteration.hpp"

#include <algorithm>

namespace pelemay::vectorise {
namespace {

bool is_scalar_call(const Instruction& each) {
  return each.calls_library() && !each.has(kApproximate);
}

// This gives the Select that a branch amounts to, if it only takes one of two values.
Instruction as_select(const Instruction& branch, const Known& test) {
  Instruction choice{.op = Op::Select, .operands = branch.operands, .results = branch.results};
  for (const Region& side : branch.regions) {
    if (side.outputs.size() != 1 || count_instructions(side, Op::Spend) < side.body.size())
      throw Unfit{test.parameter};
    choice.operands.push_back(side.outputs[0]);
  }
  return choice;
}

// An invariant choice of a carried value is unswitched, as for a sum that starts as an integer.
bool chooses_carried_value(const std::vector<Known>& in) {
  return in[0].as == As::Invariant && (in[1].parameter != Value{} || in[2].parameter != Value{});
}

bool can_be_masked(const Region& side, bool masks_calls) {
  return !any_of(side, [&](const Instruction& each) {
    if (masks_calls)
      return each.op == Op::Store || each.op == Op::LoadBytes || each.op == Op::StoreBytes;
    return is_scalar_call(each) || !(info(each.op).is_pure() || each.op == Op::Check ||
                                     each.op == Op::If || each.op == Op::Spend);
  });
}

}  // namespace

Iteration::Iteration(const Function& source, Builder& out, Lookup outside, const Instruction& loop,
                     Assumptions& assumptions, const std::optional<Strides>& strides)
    : IfConverter(source, out, std::move(outside)),
      loop_(loop),
      assumptions_(assumptions),
      strides_(strides.value_or(Strides{})),
      learning_(!strides),
      fits_(out.truth(true)) {
  for (size_t i = 0; i < loop.parameters.size(); ++i) {
    const Value parameter = loop.parameters[i];
    const Type type = source.type_of(parameter);
    const bool moves =
        learning_ ? type == Type::I64 || type == Type::Int : strides_.contains(parameter);
    known_[parameter] = {moves ? As::Induction : As::Invariant, renamed(parameter), parameter, 0,
                         true};
    note_destination(loop.next()[i], parameter, loop.regions[1]);
  }
  rewrite_body(loop.regions[0]);
  check(of(loop.regions[0].outputs[0]));
  in_test_ = false;
  rewrite_body(loop.regions[1]);

  for (size_t i = 0; i < loop.parameters.size(); ++i) {
    const Known& next = next_[loop.parameters[i]] = of(loop.next()[i]);
    if (next.parameter != loop.parameters[i]) use(next);
  }
  bool reduces = false;
  for (const auto& [parameter, next] : next_) {
    if (next.as == As::Invariant) assume(same(renamed(parameter), next.value));
    if (next.as != As::Invariant && next.parameter != parameter) throw Unfit{};
    if (next.as == As::Reduction && used_.contains(parameter)) throw Unfit{};
    reduces |= next.as == As::Reduction;
  }
  if (written_.empty() && (!reduces || bounds_.empty())) throw Unfit{};
  for (size_t i = 0; i < omitted_tests_.size(); ++i) {
    const Value parameter = omitted_tests_[i].parameter;
    if (!next_[parameter].catches.contains(i)) throw Unfit{parameter};
  }
  check_the_end_mark();
}

void Iteration::note_destination(Value old, Value parameter, const Region& region) {
  destinations_[old] = parameter;
  for (const Instruction& each : region.body) {
    const auto result = std::ranges::find(each.results, old);
    if (each.op != Op::If || result == each.results.end()) continue;
    for (const Region& side : each.regions)
      note_destination(side.outputs[result - each.results.begin()], parameter, side);
  }
}

Iteration::Strides Iteration::strides() const {
  Strides all;
  for (const auto& [parameter, next] : next_) {
    if (next.as == As::Induction && next.offset != 0) all[parameter] = next.offset;
  }
  return all;
}

void Iteration::rewrite(const Instruction& instruction) {
  std::vector<Known> in;
  for (const Value operand : instruction.operands) in.push_back(of(operand));
  switch (instruction.op) {
    case Op::If: return branch(instruction, in[0]);
    case Op::Spend: return IfConverter::rewrite(instruction);
    case Op::Check: return check(in[0]);
    // The scalar loop that follows each chunk keeps the owner alive.
    case Op::Anchor: known_[instruction.result()] = in[0]; return;
    case Op::Load: known_[instruction.result()] = load(instruction, in[0]); return;
    case Op::Store: return store(instruction, in[0], in[1]);
    case Op::LoadBytes:
    case Op::StoreBytes: return access(instruction, in);
    default:
      if (!info(instruction.op).is_pure() || is_scalar_call(instruction)) throw Unfit{};
      Known result = compute(instruction, in);
      result.congruent = congruent_to(instruction, in);
      known_[instruction.result()] = result;
  }
}

Known Iteration::compute(const Instruction& instruction, std::vector<Known> in) {
  const Op op = instruction.op;
  Known holds = {As::Invariant, out_.truth(true)};
  if (op == Op::Select && chooses_carried_value(in))
    return in[assumed_outcome(in[0].value) ? 1 : 2];
  if (const auto counter = as_counter(instruction, in)) return *counter;
  if (const auto reduction = as_reduction(instruction, in)) return *reduction;
  if (op == Op::Equal && is_at_the_end_mark(in[0], in[1])) return holds;
  for (const Known& each : in) use(each);
  if (op == Op::Add && in[0].as == As::Induction && in[1].as == As::Invariant) {
    if (const auto by = out_.constant_of(in[1].value); by && *by > 0 && *by < INT32_MAX) {
      in[0].offset += *by;
      in[0].is_parameter = false;
      return in[0];
    }
  }
  if (op == Op::HasRoom && in[0].as == As::Induction && in[1].as != As::Varying) {
    if (!learning_ && in[1].as == As::Induction) throw Unfit{};
    bounds_.push_back({in[0].parameter, in[0].offset + instruction.immediate, in[1].value});
    return holds;
  }
  if (op == Op::IsAligned && (in[0].as == As::Induction || in[0].congruent)) {
    assume(out_.apply(op, {in[0].as == As::Induction ? first_place(in[0]) : *in[0].congruent}));
    return holds;
  }

  // If a parameter that is taken to stay turns out to move, the second analysis fails.
  const bool is_invariant = std::ranges::all_of(in, [this](const Known& each) {
    return each.as == As::Invariant || (learning_ && each.as == As::Induction && !varies(each));
  });
  Values operands;
  for (const Known& each : in) operands.push_back(is_invariant ? each.value : in_vector(each));
  const auto make = [&] {
    return out_.make(op, source_.type_of(instruction.result()), operands, instruction.attributes());
  };
  return is_invariant ? Known{As::Invariant, make()} : Known{As::Varying, in_vector(make)};
}

// An invariant branch is unswitched. If only one side of another can be masked, an iteration that
// takes the other side ends the chunk.
void Iteration::branch(const Instruction& instruction, const Known& test) {
  if (test.as == As::Comparing) return rewrite(as_select(instruction, test));
  if (test.as == As::Invariant) return follow(instruction, assumed_outcome(test.value));

  const bool then_fits = can_be_masked(instruction.regions[0], assumptions_.masks_calls);
  const bool else_fits = can_be_masked(instruction.regions[1], assumptions_.masks_calls);
  if (then_fits && else_fits) return convert(instruction, test.value);
  if (then_fits == else_fits || contains(instruction.regions[then_fits ? 1 : 0], Op::StoreBytes))
    throw Unfit{};
  check(
      {As::Varying, then_fits ? test.value : in_vector([&] { return out_.negated(test.value); })});
  follow(instruction, then_fits);
}

void Iteration::merge(const Instruction& branch, Value test, const Values&, const Values&) {
  for (size_t i = 0; i < branch.results.size(); ++i) {
    const Known a = of(branch.regions[0].outputs[i]);
    const Known b = of(branch.regions[1].outputs[i]);
    // The kind of a sum, for one, is the same on both sides once the sum has a term.
    const bool stays =
        destinations_.contains(branch.results[i]) && a.as == As::Invariant && b.as == As::Invariant;
    if (stays) assume(same(a.value, b.value));
    known_[branch.results[i]] = stays ? a : chosen(test, a, b);
  }
}

void Iteration::forward(const Values& results, const Values& outputs) {
  for (size_t i = 0; i < results.size(); ++i) known_[results[i]] = of(outputs[i]);
}

bool Iteration::assumed_outcome(Value test) {
  if (const auto known = out_.constant_of(test)) return *known != 0;
  if (!assumed_.contains(test)) {
    if (assumed_.size() == assumptions_.outcomes.size()) assumptions_.outcomes.push_back(true);
    const bool outcome = assumptions_.outcomes[assumed_.size()];
    assumed_[test] = outcome;
    assume(outcome ? test : out_.negated(test));
  }
  return assumed_[test];
}

// A failed check only ends the chunk, and scalar code then finds the reason.
void Iteration::check(const Known& holds) {
  if (holds.as == As::Invariant && mask_.empty()) return assume(holds.value);
  const Value value = in_vector(holds);
  in_vector([&] { return require(value, BailoutReason::None), value; });
}

void Iteration::assume(Value holds) {
  if (out_.constant_of(holds) == 0) throw Unfit{};
  fits_ = out_.both(fits_, holds);
}

Value Iteration::same(Value a, Value b) {
  if (a == b) return out_.truth(true);
  const Type type = out_.type_of(a);
  if (type == Type::Bool) return out_.negated(out_.apply(Op::Xor, {a, b}));
  const auto bits = [&](Value value) {
    if (type == Type::F64) return out_.make(Op::Bitcast, Type::I64, {value});
    return type == Type::Ref ? out_.make(Op::BitsOfRef, Type::I64, {value}) : value;
  };
  return out_.apply(Op::Equal, {bits(a), bits(b)});
}

// This notes any use of a value other than as a part of a reduction.
void Iteration::use(const Known& known) {
  if (known.as == As::Reduction || known.as == As::Comparing) throw Unfit{known.parameter};
  if (known.loaded_from) read_.insert(*known.loaded_from);
  used_.insert(known.parameter);
}

Known Iteration::of(Value old) {
  return known_.contains(old) ? known_[old] : Known{As::Invariant, renamed(old)};
}

Value Iteration::narrowed(Value integer, Format format) {
  const auto bound = [this](Wide value) { return out_.constant(Type::Int, value); };
  assume(out_.both(out_.apply(Op::LessEqual, {bound(format.lowest()), integer}),
                   out_.apply(Op::LessEqual, {integer, bound(format.highest())})));
  return out_.make(Op::Convert, Type::Int, {out_.make(Op::Wrap, Type::I64, {integer})},
                   format.code());
}

// This gives the value as an operand in the Vector.
Value Iteration::in_vector(const Known& known) {
  use(known);
  if (known.as == As::Varying) return known.value;
  const Type type = out_.type_of(known.value);
  if (known.as == As::Invariant) {
    if (type != Type::Int || out_.constant_of(known.value)) return known.value;
    assumptions_.met_integers = true;
    return assumptions_.small_integers ? narrowed(known.value, {16, true}) : known.value;
  }

  const Value start = type == Type::Int ? narrowed(known.value, kCounter) : known.value;
  return in_vector([&] {
    Value index = out_.make(Op::Index, Type::I64);
    if (type == Type::Int) index = out_.make(Op::Convert, type, {index}, Format{kIndexBits}.code());
    const Value moved = out_.apply(Op::Mul, {index, out_.constant(type, stride(known.parameter))});
    return out_.apply(Op::Add,
                      {start, out_.apply(Op::Add, {moved, out_.constant(type, known.offset)})});
  });
}

Value Iteration::in_vector(const std::function<Value()>& work) {
  out_.open(std::move(vector_));
  const Value value = work();
  vector_ = out_.close();
  return value;
}

}  // namespace pelemay::vectorise
