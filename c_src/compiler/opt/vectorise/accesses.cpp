// This part of Iteration handles memory: the bitstrings, and the end mark of an accumulator.
#include <algorithm>

#include "compiler/opt/vectorise/iteration.hpp"

namespace pelemay::vectorise {

void Iteration::access(const Instruction& instruction, const std::vector<Known>& in) {
  if (in[0].as != As::Induction || in[1].as != As::Invariant || !mask_.empty()) throw Unfit{};
  const bool loads = instruction.op == Op::LoadBytes;
  if (const auto field = loads ? field_of_element(instruction, in) : std::nullopt) {
    known_[instruction.result()] = {As::Varying, *field};
    return;
  }
  const Value first = first_place(in[0]);
  const Value word = loads ? Value{} : in_vector(in[2]);
  const Value loaded = in_vector([&] {
    const Value moved = out_.apply(
        Op::Mul, {out_.make(Op::Index, Type::I64), out_.word(stride(in[0].parameter) / 8)});
    const Value offset = out_.apply(Op::Add, {moved, in[1].value});
    if (loads) return out_.make(Op::LoadBytes, Type::I64, {first, offset}, instruction.immediate);
    return out_.effect(Op::StoreBytes, {first, offset, word}, instruction.immediate), word;
  });
  if (loads) known_[instruction.result()] = {As::Varying, loaded};
  if (!loads) written_.insert(in[0].parameter);
}

// Reading a pixel or a frame whole, and shifting its fields out, beats picking them from vectors.
std::optional<Value> Iteration::field_of_element(const Instruction& load,
                                                 const std::vector<Known>& in) {
  constexpr int kLane = 32;
  const Format format = Format::of_code(load.immediate);
  const Wide from = in[0].offset + 8 * out_.constant_of(in[1].value).value_or(kLane);
  const bool is_all_there = std::ranges::any_of(bounds_, [&](const Bound& bound) {
    return bound.parameter == in[0].parameter && bound.bits >= kLane;
  });
  if (stride(in[0].parameter) != kLane || !is_all_there || format.size > kLane / 2 ||
      (format.size > 8 && !format.little) || from % 8 != 0 || from + format.size > kLane)
    return std::nullopt;

  return in_vector([&] {
    const auto in_lane = [&](Op op, Value a, Wide b) {
      return out_.apply(op, {a, out_.word(b)}, kLane);
    };
    const Value place =
        out_.apply(Op::Mul, {out_.make(Op::Index, Type::I64), out_.word(kLane / 8)});
    const Value whole =
        out_.make(Op::LoadBytes, Type::I64, {in[0].value, place}, Format{kLane, true, true}.code());
    return format.is_signed ? in_lane(Op::Shr, in_lane(Op::Shl, whole, kLane - from - format.size),
                                      kLane - format.size)
                            : in_lane(Op::And, in_lane(Op::Shr, whole, from), format.highest());
  });
}

Value Iteration::first_place(const Known& place) {
  if (stride(place.parameter) % 8 != 0) throw Unfit{};
  return out_.apply(Op::Add, {place.value, out_.word(place.offset)});
}

// The size of what is left of a binary is congruent to its first one, and `rest::binary` tests it.
std::optional<Value> Iteration::congruent_to(const Instruction& instruction,
                                             const std::vector<Known>& in) {
  const Type type = source_.type_of(instruction.result());
  if (instruction.op == Op::Convert && type != Type::F64) return in[0].congruent;
  if (instruction.op != Op::Sub || type != Type::I64) return std::nullopt;
  Values firsts;
  for (const Known& each : in) {
    if (each.as == As::Invariant) firsts.push_back(each.value);
    if (each.as == As::Induction && stride(each.parameter) % 8 == 0)
      firsts.push_back(first_place(each));
  }
  return firsts.size() == in.size() ? std::optional(out_.apply(Op::Sub, firsts)) : std::nullopt;
}

Address Iteration::address_of(const Instruction& instruction, const Known& base) {
  use(base);
  if (base.as != As::Invariant && (!learning_ || base.as != As::Induction || base.offset != 0))
    throw Unfit{};
  return {base.value, instruction.immediate};
}

// An invariant word is loaded before the chunk, once the assumptions so far are known to hold.
Known Iteration::load(const Instruction& instruction, const Known& base) {
  const Address address = address_of(instruction, base);
  if (end_mark_ && end_mark_->address == address) return end_mark_->holds;
  if (!mask_.empty() || source_.type_of(instruction.result()) != Type::I64) throw Unfit{};
  assume(out_.negated(out_.apply(Op::Equal, {address.first, out_.word(0)})));
  const Value word = out_.branch(
      fits_,
      [&] { return Values{out_.make(Op::Load, Type::I64, {address.first}, address.second)}; },
      [&] { return Values{out_.word(0)}; })[0];
  return {.as = As::Invariant, .value = word, .loaded_from = address};
}

void Iteration::store(const Instruction& instruction, const Known& base, const Known& word) {
  if (!end_mark_ || end_mark_->address != address_of(instruction, base)) throw Unfit{};
  use(word);
  end_mark_->holds = word;
}

bool Iteration::is_at_the_end_mark(const Known& mark, const Known& place) {
  if (place.as != As::Induction) return false;
  if (mark.as == As::Induction)
    return mark.parameter == place.parameter && mark.offset == place.offset;
  if (!mark.loaded_from || end_mark_ || place.offset != 0) return false;
  assume(out_.apply(Op::Equal, {mark.value, place.value}));
  end_mark_ = {*mark.loaded_from, place.parameter, place};
  return true;
}

// Each iteration must leave the mark where the next one expects it.
void Iteration::check_the_end_mark() const {
  if (!end_mark_) return;
  const Known& mark = end_mark_->holds;
  const Known& place = next_.at(end_mark_->parameter);
  if (read_.contains(end_mark_->address) || place.as != As::Induction || mark.as != As::Induction ||
      mark.parameter != place.parameter || mark.offset != place.offset)
    throw Unfit{};
}

}  // namespace pelemay::vectorise
