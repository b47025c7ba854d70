#include "compiler/opt/vectorise/iteration.hpp"

#include <algorithm>

namespace pelemay::vectorise {

namespace {

bool is_scalar_call(const Instruction& each) {
  return each.calls_library() && !each.has(kApproximate);
}

// Of a branch that only takes one of two values.
Instruction as_a_choice(const Instruction& branch, const Known& test) {
  Instruction choice{.op = Op::Select, .operands = branch.operands, .results = branch.results};
  for (const Region& side : branch.regions) {
    const auto is_work = [](const Instruction& each) { return each.op != Op::Spend; };
    if (side.outputs.size() != 1 || std::ranges::any_of(side.body, is_work))
      throw Unfit{test.variable};
    choice.operands.push_back(side.outputs[0]);
  }
  return choice;
}

// With `masks_sets`, what else does not fit may be on a way that is guessed not to be taken.
bool fits_under_a_mask(const Region& region, bool masks_sets) {
  bool fits = true;
  walk(region, [&](const Instruction& each) {
    const Effect effect = info(each.op).effect;
    fits &= masks_sets
                ? each.op != Op::Variable && each.op != Op::Store && each.op != Op::LoadBytes &&
                      each.op != Op::StoreBytes
                : !is_scalar_call(each) && (effect == Effect::None || effect == Effect::Fails ||
                                            each.op == Op::If || each.op == Op::Spend);
  });
  return fits;
}

}  // namespace

void Iteration::go_through(const Instruction& loop) {
  walk(loop.regions[1], [this](const Instruction& each) {
    if (each.op != Op::Set) return;
    destinations_[each.operands[1]] = each.operands[0];
    if (!guesses_.no_sums.contains(each.operands[0])) may_be_sums_.insert(each.operands[0]);
  });
  in_test_ = true;
  require(body(loop.regions[0])[0]);
  in_test_ = false;
  body(loop.regions[1]);
  bool sums = false;
  for (const auto& [variable, last] : held_) {
    if (last.as == As::Varying || (last.as != As::Invariant && last.variable != variable))
      throw Unfit{};
    if (last.as == As::Reduction && looked_at_.contains(variable)) throw Unfit{};
    sums |= last.as == As::Reduction;
    if (last.as == As::Invariant) assume(same(start_of(variable), last.value));
  }
  if (written_.empty() && (!sums || bounds_.empty())) throw Unfit{};
  check_the_tests_of_sums();
  check_the_end_mark();
}

Iteration::Strides Iteration::strides() const {
  Strides all;
  for (const auto& [variable, last] : held_) {
    if (last.as == As::Induction && last.offset != 0) all[variable] = last.offset;
  }
  return all;
}

// For any use of a value but as part of a sum.
void Iteration::look_at(const Known& known) {
  if (known.as == As::Reduction || known.as == As::Comparing) throw Unfit{known.variable};
  if (known.loaded_from) read_.insert(*known.loaded_from);
  if (known.variable != Value{}) looked_at_.insert(known.variable);
}

std::vector<Known> Iteration::body(const Region& region) {
  for (const Instruction& instruction : region.body) step(instruction);
  std::vector<Known> outputs;
  for (const Value value : region.outputs) outputs.push_back(of(value));
  return outputs;
}

void Iteration::step(const Instruction& instruction) {
  std::vector<Known> in;
  for (const Value operand : instruction.operands) in.push_back(of(operand));
  const auto define = [&](const Known& known) { known_[instruction.result()] = known; };
  switch (instruction.op) {
    case Op::If: return branch(instruction, in[0]);
    case Op::Spend: spent_ += masked_ ? 0 : instruction.immediate; return;
    case Op::Variable: own_[instruction.result()] = in[0]; return;
    case Op::Get: return define(get(instruction.operands[0]));
    case Op::Set: return set(instruction.operands[0], in[1]);
    case Op::Check: return require(in[0]);
    case Op::Load: return define(load(instruction, in[0]));
    case Op::Store: return store(instruction, in[0], in[1]);
    case Op::LoadBytes:
    case Op::StoreBytes: return access(instruction, in);
    default:
      if (info(instruction.op).effect != Effect::None || is_scalar_call(instruction)) throw Unfit{};
      Known result = compute(instruction, in);
      result.congruent = congruent_to(instruction, in);
      define(result);
  }
}

Known Iteration::compute(const Instruction& instruction, std::vector<Known> in) {
  const Op op = instruction.op;
  const Type type = source_.type_of(instruction.result());
  if (const auto counter = as_counter(instruction, in)) return *counter;
  if (const auto sum = as_sum(instruction, in)) return *sum;
  if (op == Op::Equal && is_at_the_end_mark(in[0], in[1])) return {As::Invariant, out_.truth(true)};
  for (const Known& each : in) look_at(each);
  if (op == Op::Add && in[0].as == As::Induction && in[1].as == As::Invariant) {
    if (const auto by = out_.constant_of(in[1].value); by && *by > 0 && *by < INT32_MAX) {
      in[0].offset += *by;
      in[0].is_as_read = false;
      return in[0];
    }
  }
  if (op == Op::HasRoom && in[0].as == As::Induction && in[1].as != As::Varying) {
    if (!learning_ && in[1].as == As::Induction) throw Unfit{};
    bounds_.push_back({in[0].variable, in[0].offset + instruction.immediate, in[1].value});
    return {As::Invariant, out_.truth(true)};
  }
  if (op == Op::IsAligned && (in[0].as == As::Induction || in[0].congruent)) {
    assume(out_.apply(op, {in[0].as == As::Induction ? first_place(in[0]) : *in[0].congruent}));
    return {As::Invariant, out_.truth(true)};
  }

  // A variable that turns out to move makes the second time through fail.
  const auto stays = [this](const Known& each) {
    return each.as == As::Invariant || (learning_ && each.as == As::Induction && !varies(each));
  };
  Values operands;
  if (std::ranges::all_of(in, stays)) {
    for (const Known& each : in)
      operands.push_back(each.as == As::Induction ? start_of(each.variable) : each.value);
    return {As::Invariant, out_.make(op, type, operands, instruction.attributes())};
  }
  for (const Known& each : in) operands.push_back(prepared(each));
  Known result;
  in_vector([&] { result.value = out_.make(op, type, operands, instruction.attributes()); });
  return result;
}

void Iteration::branch(const Instruction& instruction, Known test) {
  const auto take = [&](bool way) {
    const std::vector<Known> outputs = body(instruction.regions[way ? 0 : 1]);
    for (size_t i = 0; i < outputs.size(); ++i) known_[instruction.results[i]] = outputs[i];
  };
  if (test.as == As::Comparing) return step(as_a_choice(instruction, test));
  if (test.as == As::Induction) test = {As::Invariant, start_of(test.variable)};
  if (test.as == As::Invariant) return take(guess(test.value));

  // A side that does more than compute is for the rounds that run one by one.
  const bool then_fits = fits_under_a_mask(instruction.regions[0], guesses_.masks_sets);
  const bool else_fits = fits_under_a_mask(instruction.regions[1], guesses_.masks_sets);
  if (!then_fits || !else_fits) {
    if (!then_fits && !else_fits) throw Unfit{};
    if (writes(instruction.regions[then_fits ? 1 : 0])) throw Unfit{};
    in_vector([&] {
      out_.check(then_fits ? test.value : out_.negated(test.value), BailoutReason::Unsupported);
    });
    return take(then_fits);
  }
  both_sides(instruction, test.value);
}

void Iteration::both_sides(const Instruction& instruction, Value test) {
  std::map<Value, std::array<Known, 2>> variables;
  for (const Region& region : instruction.regions) {
    walk(region, [&](const Instruction& each) {
      if (each.op == Op::Set) variables[each.operands[0]].fill(get(each.operands[0]));
    });
  }

  const std::optional<Value> outer = masked_;
  std::array<std::vector<Known>, 2> outputs;
  std::array<size_t, 2> tests{};
  for (size_t side = 0; side < outputs.size(); ++side) {
    tests[side] = tested_sums_.size();
    in_vector([&] {
      const Value taken = side == 0 ? test : out_.negated(test);
      masked_ = outer ? out_.both(*outer, taken) : taken;
    });
    for (const auto& [variable, sides] : variables) set(variable, sides[side]);
    outputs[side] = body(instruction.regions[side]);
    for (auto& [variable, sides] : variables) sides[side] = get(variable);
  }
  masked_ = outer;
  for (size_t i = 0; i < instruction.results.size(); ++i)
    known_[instruction.results[i]] = chosen(test, outputs[0][i], outputs[1][i], tests);
  for (const auto& [variable, sides] : variables) {
    // Such as the kind of a sum, which is the same once it has a term.
    const bool stays =
        !own_.contains(variable) && sides[0].as == As::Invariant && sides[1].as == As::Invariant;
    if (stays) assume(same(sides[0].value, sides[1].value));
    set(variable, stays ? sides[0] : chosen(test, sides[0], sides[1], tests));
  }
}

void Iteration::set(Value variable, const Known& known) {
  if (known.variable != variable && !own_.contains(variable)) look_at(known);
  (own_.contains(variable) ? own_ : held_)[variable] = known;
}

bool Iteration::writes(const Region& region) {
  bool found = false;
  walk(region, [&](const Instruction& each) { found |= each.op == Op::StoreBytes; });
  return found;
}

bool Iteration::guess(Value test) {
  if (const auto known = out_.constant_of(test)) return *known != 0;
  if (!guessed_.contains(test)) {
    if (guessed_.size() == guesses_.ways.size()) guesses_.ways.push_back(true);
    const bool way = guesses_.ways[guessed_.size()];
    guessed_[test] = way;
    assume(way ? test : out_.negated(test));
  }
  return guessed_[test];
}

void Iteration::require(const Known& holds) {
  if ((holds.as == As::Invariant || holds.as == As::Induction) && !masked_)
    return assume(holds.as == As::Induction ? start_of(holds.variable) : holds.value);
  const Value value = prepared(holds);
  in_vector([&] {
    out_.check(masked_ ? out_.either(out_.negated(*masked_), value) : value,
               BailoutReason::Unsupported);
  });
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

Known Iteration::of(Value old) {
  const auto found = known_.find(old);
  if (found != known_.end()) return found->second;
  return {As::Invariant, own_.contains(old) ? Value{} : outside_(old)};
}

Known Iteration::get(Value variable) {
  if (own_.contains(variable)) return own_[variable];
  if (held_.contains(variable)) return held_[variable];
  const Type type = source_.type_of(variable);
  const bool moves =
      learning_ ? type == Type::I64 || type == Type::Int : strides_.contains(variable);
  return {moves ? As::Induction : As::Invariant, moves ? Value{} : start_of(variable), variable, 0,
          true};
}

Value Iteration::start_of(Value variable) {
  if (!starts_.contains(variable)) starts_[variable] = out_.get(outside_(variable));
  return starts_[variable];
}

Value Iteration::narrowed(Value integer, Format format) {
  const auto bound = [this](Wide value) { return out_.constant(Type::Int, value); };
  assume(out_.both(out_.apply(Op::LessEqual, {bound(format.lowest()), integer}),
                   out_.apply(Op::LessEqual, {integer, bound(format.highest())})));
  return out_.make(Op::Convert, Type::Int, {out_.make(Op::Wrap, Type::I64, {integer})},
                   format.code());
}

// As an operand in the Vector.
Value Iteration::prepared(const Known& known) {
  look_at(known);
  if (known.as == As::Varying) return known.value;
  if (known.as == As::Invariant) {
    if (out_.type_of(known.value) != Type::Int || out_.constant_of(known.value)) return known.value;
    guesses_.met_integers = true;
    return guesses_.small_integers ? narrowed(known.value, {16, true}) : known.value;
  }

  const Type type = source_.type_of(known.variable);
  const Value start =
      type == Type::Int ? narrowed(start_of(known.variable), kCounter) : start_of(known.variable);
  Value value;
  in_vector([&] {
    Value index = out_.make(Op::Index, Type::I64);
    if (type == Type::Int) index = out_.make(Op::Convert, type, {index}, Format{kIndexBits}.code());
    const Value moved = out_.apply(Op::Mul, {index, out_.constant(type, stride(known.variable))});
    value = out_.apply(Op::Add,
                       {start, out_.apply(Op::Add, {moved, out_.constant(type, known.offset)})});
  });
  return value;
}

void Iteration::in_vector(const std::function<void()>& work) {
  out_.open(std::move(vector_));
  work();
  vector_ = out_.close();
}

}  // namespace pelemay::vectorise
