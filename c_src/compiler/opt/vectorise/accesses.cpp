// An iteration's bitstrings, and the end mark of an accumulator.
#include <algorithm>

#include "compiler/opt/vectorise/iteration.hpp"

namespace pelemay::vectorise {

void Iteration::access(const Instruction& instruction, const std::vector<Known>& in) {
  if (in[0].as != As::Induction || in[1].as != As::Invariant) throw Unfit{};
  if (const auto field =
          instruction.op == Op::LoadBytes ? field_of_element(instruction, in) : std::nullopt) {
    known_[instruction.result()] = {As::Varying, *field};
    return;
  }
  Values operands = {first_place(in[0]), {}};
  if (instruction.op == Op::StoreBytes) {
    operands.push_back(prepared(in[2]));
    written_.insert(in[0].variable);
  }
  in_vector([&] {
    const Value moved = out_.apply(Op::Mul, {out_.make(Op::Index, Type::I64),
                                             out_.constant(Type::I64, stride(in[0].variable) / 8)});
    operands[1] = out_.apply(Op::Add, {moved, in[1].value});
    if (instruction.op == Op::StoreBytes)
      return out_.effect(instruction.op, operands, instruction.immediate);
    known_[instruction.result()] = {
        As::Varying, out_.make(instruction.op, Type::I64, operands, instruction.immediate)};
  });
}

// Reading a pixel or a frame whole, and shifting its fields out, beats picking them from vectors.
std::optional<Value> Iteration::field_of_element(const Instruction& load,
                                                 const std::vector<Known>& in) {
  constexpr int kLane = 32;
  const Format format = Format::of_code(load.immediate);
  const Wide from = in[0].offset + 8 * out_.constant_of(in[1].value).value_or(kLane);
  const bool is_all_there = std::ranges::any_of(bounds_, [&](const Bound& bound) {
    return bound.variable == in[0].variable && bound.bits >= kLane;
  });
  if (stride(in[0].variable) != kLane || !is_all_there || format.size > kLane / 2 ||
      (format.size > 8 && !format.little) || from % 8 != 0 || from + format.size > kLane)
    return std::nullopt;

  const Value first = start_of(in[0].variable);
  const auto word = [this](Wide value) { return out_.constant(Type::I64, value); };
  Value field;
  in_vector([&] {
    const Value place = out_.apply(Op::Mul, {out_.make(Op::Index, Type::I64), word(kLane / 8)});
    field = out_.make(Op::LoadBytes, Type::I64, {first, place}, Format{kLane, true, true}.code());
    if (format.is_signed) {
      field = out_.apply(Op::Shl, {field, word(kLane - from - format.size)}, kLane);
      field = out_.apply(Op::Shr, {field, word(kLane - format.size)}, kLane);
    } else {
      field = out_.apply(Op::Shr, {field, word(from)}, kLane);
      field = out_.apply(Op::And, {field, word(format.highest())}, kLane);
    }
  });
  return field;
}

Value Iteration::first_place(const Known& place) {
  if (stride(place.variable) % 8 != 0) throw Unfit{};
  return out_.apply(Op::Add, {start_of(place.variable), out_.constant(Type::I64, place.offset)});
}

// As for the size of what is left of a binary, which `rest::binary` tests.
std::optional<Value> Iteration::congruent_to(const Instruction& instruction,
                                             const std::vector<Known>& in) {
  const Type type = source_.type_of(instruction.result());
  if (instruction.op == Op::Convert && type != Type::F64) return in[0].congruent;
  if (instruction.op != Op::Sub || type != Type::I64) return std::nullopt;
  Values firsts;
  for (const Known& each : in) {
    if (each.as == As::Invariant) firsts.push_back(each.value);
    if (each.as == As::Induction && stride(each.variable) % 8 == 0)
      firsts.push_back(first_place(each));
  }
  return firsts.size() == in.size() ? std::optional(out_.apply(Op::Sub, firsts)) : std::nullopt;
}

Address Iteration::address_of(const Instruction& instruction, const Known& base) {
  look_at(base);
  if (base.as == As::Invariant) return {base.value, instruction.immediate};
  if (!learning_ || base.as != As::Induction || base.offset != 0) throw Unfit{};
  return {start_of(base.variable), instruction.immediate};
}

Known Iteration::load(const Instruction& instruction, const Known& base) {
  const Address address = address_of(instruction, base);
  if (end_mark_ && end_mark_->address == address) return end_mark_->holds;
  if (masked_ || source_.type_of(instruction.result()) != Type::I64) throw Unfit{};
  const Value zero = out_.constant(Type::I64, 0);
  assume(out_.negated(out_.apply(Op::Equal, {address.first, zero})));
  const Value word = out_.branch(
      fits_,
      [&] { return Values{out_.make(Op::Load, Type::I64, {address.first}, address.second)}; },
      [&] { return Values{zero}; })[0];
  return {.as = As::Invariant, .value = word, .loaded_from = address};
}

void Iteration::store(const Instruction& instruction, const Known& base, const Known& word) {
  if (!end_mark_ || end_mark_->address != address_of(instruction, base)) throw Unfit{};
  look_at(word);
  end_mark_->holds = word;
}

bool Iteration::is_at_the_end_mark(const Known& mark, const Known& place) {
  if (place.as != As::Induction) return false;
  if (mark.as == As::Induction)
    return mark.variable == place.variable && mark.offset == place.offset;
  if (!mark.loaded_from || end_mark_ || place.offset != 0) return false;
  assume(out_.apply(Op::Equal, {mark.value, start_of(place.variable)}));
  end_mark_ = {*mark.loaded_from, place.variable, place};
  return true;
}

// Each iteration must leave it where the next one expects it.
void Iteration::check_the_end_mark() const {
  if (!end_mark_) return;
  const Known& mark = end_mark_->holds;
  const auto place = held_.find(end_mark_->variable);
  if (read_.contains(end_mark_->address) || place == held_.end() ||
      place->second.as != As::Induction || mark.as != As::Induction ||
      mark.variable != place->first || mark.offset != place->second.offset)
    throw Unfit{};
}

}  // namespace pelemay::vectorise
