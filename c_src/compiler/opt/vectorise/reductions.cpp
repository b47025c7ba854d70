// This part of Iteration finds reductions: the parameters that an iteration only joins a term to.
#include <algorithm>

#include "compiler/opt/vectorise/iteration.hpp"

namespace pelemay::vectorise {

// A reduction of integers carries the chunk's terms alone, so that they leave room in a word.
void Iteration::carry_reduction(Instruction& vector, Value parameter) {
  const Known& next = next_[parameter];
  const bool is_real = out_.type_of(next.value) == Type::F64;
  const Wide identity = next.fold == Fold::Least      ? INT64_MAX
                        : next.fold == Fold::Greatest ? INT64_MIN
                                                      : 0;
  vector.operands.push_back(is_real ? renamed(parameter) : out_.word(identity));
  const Value so_far =
      vector.parameters.emplace_back(out_.parameter(is_real ? Type::F64 : Type::I64));
  vector.regions[0].outputs.push_back(in_vector([&] {
    if (is_real)
      return out_.apply(Op::Add, {so_far, next.value},
                        {0, assumptions_.reassociates ? kReassociates : 0});
    const Value most = out_.constant(Type::Int, power_of_two(62 - kStepBits));
    require(out_.apply(Op::LessEqual, {out_.apply(Op::Abs, {next.value}), most}),
            BailoutReason::None);
    return join(next.fold, so_far, out_.make(Op::Wrap, Type::I64, {next.value}));
  }));
}

// This gives the terms of a reduction, or the identity for what may start one. Only -0.0 leaves
// every float as it is.
std::optional<Value> Iteration::terms_of(const Known& known) {
  if (known.as == As::Reduction) return known.value;
  if (!known.is_parameter || strides_.contains(known.parameter)) return std::nullopt;
  const Type type = source_.type_of(known.parameter);
  if (type == Type::F64) return out_.real(-0.0);
  return type == Type::Int ? std::optional(out_.constant(type, 0)) : std::nullopt;
}

Value Iteration::join(Fold fold, Value a, Value b) {
  switch (fold) {
    case Fold::Least: return out_.select(out_.apply(Op::Less, {b, a}), b, a);
    case Fold::Greatest: return out_.select(out_.apply(Op::Less, {a, b}), b, a);
    case Fold::Add: return out_.apply(Op::Add, {a, b});
    default: return out_.apply(fold == Fold::Xor ? Op::Xor : Op::Or, {a, b});
  }
}

// This gives which of two operands is a reduction, if the other can be a term of it.
std::optional<size_t> Iteration::side_of_reduction(const std::vector<Known>& in) {
  for (size_t side = 0; side < in.size(); ++side) {
    const Known& own = in[side];
    const Known& other = in[1 - side];
    const bool is_term =
        varies(other) || own.as == As::Reduction || (!mask_.empty() && !other.is_parameter);
    if (is_term && !assumptions_.no_reductions.contains(own.parameter) && terms_of(own))
      return side;
  }
  return std::nullopt;
}

std::optional<Known> Iteration::as_reduction(const Instruction& instruction,
                                             const std::vector<Known>& in) {
  const Values& old = instruction.operands;
  switch (instruction.op) {
    case Op::Add: return with_term(Fold::Add, in);
    case Op::Xor: return with_term(Fold::Xor, in);
    case Op::Or: return with_term(Fold::Or, in);
    case Op::IsFinite:
      if (in[0].as != As::Reduction || instruction.immediate != 0) return std::nullopt;
      known_.at(old[0]).catches.insert(omitted_tests_.size());
      omitted_tests_.push_back({in[0].parameter, mask_});
      return Known{As::Invariant, out_.truth(true)};
    case Op::Less:
    case Op::LessEqual: {
      // Floats that tie may differ, and a masked iteration has no term to offer.
      const bool may_reduce = source_.type_of(old[0]) == Type::Int && mask_.empty();
      const auto side = may_reduce ? side_of_reduction(in) : std::nullopt;
      if (!side) return std::nullopt;
      compared_[instruction.result()] = old;
      return Known{.as = As::Comparing, .parameter = in[*side].parameter};
    }
    case Op::Select: {
      const auto compared = compared_.find(old[0]);
      if (compared == compared_.end() || !mask_.empty()) return std::nullopt;
      const bool least = compared->second == Values{old[1], old[2]};
      if (!least && compared->second != Values{old[2], old[1]}) return std::nullopt;
      return with_term(least ? Fold::Least : Fold::Greatest, {in[1], in[2]});
    }
    default: return std::nullopt;
  }
}

std::optional<Known> Iteration::with_term(Fold fold, const std::vector<Known>& in) {
  const auto side = side_of_reduction(in);
  if (!side) return std::nullopt;
  const Known& own = in[*side];
  Known sum{.as = As::Reduction,
            .value = in_vector(in[1 - *side]),
            .parameter = own.parameter,
            .fold = fold,
            .catches = own.catches};
  if (own.as != As::Reduction) return sum;
  // Two floats in one iteration would be regrouped.
  if (own.fold != fold || (out_.type_of(own.value) == Type::F64 && !assumptions_.reassociates))
    throw Unfit{own.parameter};
  sum.value = in_vector([&] { return join(fold, own.value, sum.value); });
  return sum;
}

// A choice between two states of a reduction is a choice between their terms, if it has an
// identity.
Known Iteration::chosen(Value test, const Known& a, const Known& b) {
  const Fold fold = (a.as == As::Reduction ? a : b).fold;
  const bool reduces = (a.as == As::Reduction || b.as == As::Reduction) &&
                       a.parameter == b.parameter && terms_of(a) && terms_of(b) &&
                       (a.as != b.as || a.fold == b.fold) && fold != Fold::Least &&
                       fold != Fold::Greatest;
  const Value x = reduces ? terms_of(a).value_or(Value{}) : in_vector(a);
  const Value y = reduces ? terms_of(b).value_or(Value{}) : in_vector(b);
  const Value value = in_vector([&] { return out_.select(test, x, y); });
  if (!reduces) return {x == y && out_.constant_of(x) ? As::Invariant : As::Varying, value};

  Known result{.as = As::Reduction, .value = value, .parameter = a.parameter, .fold = fold};
  for (size_t i = 0; i < omitted_tests_.size(); ++i) {
    const auto is_only_where = [&](bool outcome) {
      return std::ranges::count(omitted_tests_[i].mask, std::pair(test, outcome)) > 0;
    };
    if ((is_only_where(false) || a.catches.contains(i)) &&
        (is_only_where(true) || b.catches.contains(i)))
      result.catches.insert(i);
  }
  return result;
}

}  // namespace pelemay::vectorise
