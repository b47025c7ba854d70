#include "compiler/specialise/specialiser.hpp"

namespace pelemay {

using namespace ir;

Function specialise_types(const Function& function, Specialisation& specialisation) {
  return (specialisation.kernel == kBlockKernel ? specialise_block : specialise_program)(
      function, specialisation);
}

Function Specialiser::run() {
  region(source_.root);
  return out_.finish(kTyped);
}

Typed Specialiser::region(const Region& region) {
  const Location owner = out_.location();
  begin_region(region);
  Typed output = rest_of(region, 0);
  out_.set_location(owner);
  return output;
}

Typed Specialiser::rest_of(const Region& region, size_t first) {
  for (size_t index = first; index < region.body.size(); ++index) {
    const Instruction& instruction = region.body[index];
    out_.set_location(instruction.location);
    Typed result = specialise(instruction);
    if (instruction.results.empty()) continue;
    const bool is_scalar = kScalars.covers(result.kinds);
    values_[instruction.result().id] = std::move(result);

    // An instruction that raises in a guard leaves a zero for its result. Arithmetic can go on with
    // that, but as a term or an address it must reach no later code.
    if (const auto ok = out_.guard_ok(); ok && out_.outcome_of(*ok) != true && !is_scalar) {
      const auto rest = [&] {
        defined(instruction.result());
        return rest_of(region, index + 1);
      };
      return out_.choose(*ok, rest, Typed{});
    }
    defined(instruction.result());
  }
  return region.outputs.empty() ? Typed{} : values_[region.outputs[0].id];
}

Typed Specialiser::specialise(const Instruction& instruction) {
  Operands in;
  for (const Value operand : instruction.operands) in.push_back(values_[operand.id]);
  const auto inner = [&](size_t index) {
    return [&, index] { return region(instruction.regions[index]); };
  };
  const Op op = instruction.op;
  // Any other operation on Bools is typed already.
  if (!in.empty() && op != Op::If && op != Op::Box &&
      source_.type_of(instruction.operands[0]) == Type::Bool) {
    Values truths;
    for (const Typed& operand : in) truths.push_back(out_.payload(Kind::Boolean, operand));
    return boolean(out_.apply(op, truths));
  }
  if (info(op).has(kNumeric)) return calculate(instruction);

  switch (op) {
    case Op::Const: {
      const Type type = source_.type_of(instruction.result());
      const Kind kind = type == Type::Bool  ? Kind::Boolean
                        : type == Type::F64 ? Kind::Float
                                            : Kind::Integer;
      return out_.only(kind, out_.constant(type, instruction.immediate));
    }
    case Op::Box: return in[0];
    case Op::Atom:
      if (instruction.immediate <= kTrueAtom)
        return boolean(out_.truth(instruction.immediate == kTrueAtom));
      return out_.only(Kind::Atom, out_.word(instruction.immediate));
    case Op::If: return out_.choose(out_.payload(Kind::Boolean, in[0]), inner(0), inner(1));
    case Op::Guard: return boolean(out_.guard(inner(0)));
    case Op::Raise: return out_.raise();
    case Op::BailOut: return out_.bail_out(instruction.bailout().reason);
    case Op::RunAhead:
      out_.reason_to_raise =
          instruction.immediate != 0 ? BailoutReason::RanAhead : BailoutReason::Raises;
      return {};
    case Op::Spend: return {};
    default: return specialise_other(instruction, in);
  }
}

Typed Specialiser::calculate(const Instruction& instruction) {
  Operands in;
  for (const Value operand : instruction.operands) in.push_back(number(operand));
  const Op op = instruction.op;
  if (info(op).immediate == Immediate::Bits && instruction.immediate != 0)
    return arithmetic_.wrapping(instruction, in.front(), in.back());
  if (instruction.has(kTermOfSum)) return in[0];
  const auto source = [&](size_t side) -> auto& {
    return definitions_.of(instruction.operands[side]);
  };
  for (size_t side = 0; op == Op::Add && !source(1).has(kTermOfSum) && side < 2; ++side)
    arithmetic_.check_added_zero(in[side], in[1 - side], source(side).op == Op::Mul);
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul: return arithmetic_.add_sub_mul(op, in[0], in[1]);
    case Op::Neg:
    case Op::Abs:
    case Op::Plus: return arithmetic_.change_sign(op, in[0]);
    case Op::Div:
    case Op::Math:
    case Op::ToFloat: return arithmetic_.on_floats(instruction, in);
    case Op::ToInteger: return arithmetic_.to_integer(in[0]);
    case Op::RoundDecimal: return arithmetic_.round_decimal(instruction.math(), in[0], in[1]);
    default: return arithmetic_.on_integers(op, in[0], in[1]);
  }
}

}  // namespace pelemay
