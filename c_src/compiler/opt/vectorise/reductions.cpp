// The variables that an iteration only adds to, or joins a term to in another way.
#include <algorithm>

#include "compiler/opt/vectorise/iteration.hpp"

namespace pelemay::vectorise {

// A variable for each sum. One of integers has the chunk's terms alone, which leave room in a
// word.
std::map<Value, Value> Iteration::start_partial_sums() {
  std::map<Value, Value> parts;
  for (const auto& [variable, last] : held_) {
    if (last.as != As::Reduction) continue;
    const bool is_real = out_.type_of(last.value) == Type::F64;
    const Wide none = last.fold == Fold::Least      ? INT64_MAX
                      : last.fold == Fold::Greatest ? INT64_MIN
                                                    : 0;
    const Value part = out_.variable(is_real ? start_of(variable) : out_.constant(Type::I64, none));
    const int order = is_real && guesses_.floats_in_any_order ? kReassociates : 0;
    parts[variable] = part;
    in_vector([&, term = last.value, fold = last.fold]() mutable {
      if (!is_real) {
        const Value most = out_.constant(Type::Int, power_of_two(62 - kStepBits));
        out_.check(out_.apply(Op::LessEqual, {out_.apply(Op::Abs, {term}), most}),
                   BailoutReason::Unsupported);
        term = out_.make(Op::Wrap, Type::I64, {term});
      }
      out_.set(part, join(fold, out_.get(part), term, order));
    });
  }
  return parts;
}

Value Iteration::total(Value variable, Value part) {
  const Value sum = out_.get(part);
  if (out_.type_of(sum) == Type::F64) return sum;
  return join(held_.at(variable).fold, start_of(variable),
              out_.make(Op::Convert, Type::Int, {sum}));
}

// Of a sum, or of what may start one. Only -0.0 leaves every float as it is.
std::optional<Value> Iteration::terms_of(const Known& known) {
  if (known.as == As::Reduction) return known.value;
  if (!known.is_as_read || strides_.contains(known.variable)) return std::nullopt;
  const Type type = source_.type_of(known.variable);
  if (type == Type::F64) return out_.real(-0.0);
  return type == Type::Int ? std::optional(out_.constant(type, 0)) : std::nullopt;
}

Value Iteration::join(Fold fold, Value a, Value b, int order) {
  if (fold == Fold::Least) return out_.select(out_.apply(Op::Less, {b, a}), b, a);
  if (fold == Fold::Greatest) return out_.select(out_.apply(Op::Less, {a, b}), b, a);
  return out_.apply(fold == Fold::Add   ? Op::Add
                    : fold == Fold::Xor ? Op::Xor
                                        : Op::Or,
                    {a, b}, {0, order});
}

// Which of two operands is a sum, if the other can be a term of it.
std::optional<size_t> Iteration::side_of_sum(const std::vector<Known>& in) {
  for (size_t side = 0; side < in.size(); ++side) {
    const Known& own = in[side];
    const Known& other = in[1 - side];
    const bool is_term = varies(other) || own.as == As::Reduction || (masked_ && !other.is_as_read);
    if (is_term && may_be_sums_.contains(own.variable) && terms_of(own)) return side;
  }
  return std::nullopt;
}

std::optional<Known> Iteration::as_sum(const Instruction& instruction,
                                       const std::vector<Known>& in) {
  const Values& old = instruction.operands;
  switch (instruction.op) {
    case Op::Add: return with_term(Fold::Add, in);
    case Op::Xor: return with_term(Fold::Xor, in);
    case Op::Or: return with_term(Fold::Or, in);
    case Op::IsFinite:
      if (in[0].as != As::Reduction || instruction.immediate != 0) return std::nullopt;
      known_.at(old[0]).catches.insert(tested_sums_.size());
      tested_sums_.push_back(in[0].variable);
      return Known{As::Invariant, out_.truth(true)};
    case Op::Less:
    case Op::LessEqual: {
      // Floats that tie may differ, and an iteration that is masked has no term to offer.
      const auto side =
          source_.type_of(old[0]) == Type::Int && !masked_ ? side_of_sum(in) : std::nullopt;
      if (!side) return std::nullopt;
      compared_[instruction.result()] = old;
      return Known{.as = As::Comparing, .variable = in[*side].variable};
    }
    case Op::Select: {
      const auto compared = compared_.find(old[0]);
      if (compared == compared_.end() || masked_) return std::nullopt;
      const bool least = compared->second == Values{old[1], old[2]};
      if (!least && compared->second != Values{old[2], old[1]}) return std::nullopt;
      return with_term(least ? Fold::Least : Fold::Greatest, {in[1], in[2]});
    }
    default: return std::nullopt;
  }
}

std::optional<Known> Iteration::with_term(Fold fold, const std::vector<Known>& in) {
  const auto side = side_of_sum(in);
  if (!side) return std::nullopt;
  const Known& own = in[*side];
  Known sum{.as = As::Reduction,
            .value = prepared(in[1 - *side]),
            .variable = own.variable,
            .fold = fold,
            .catches = own.catches};
  if (own.as != As::Reduction) return sum;
  // Two floats in one round would be regrouped.
  if (own.fold != fold || (out_.type_of(own.value) == Type::F64 && !guesses_.floats_in_any_order))
    throw Unfit{own.variable};
  in_vector([&] { sum.value = join(fold, own.value, sum.value); });
  return sum;
}

Known Iteration::chosen(Value test, const Known& a, const Known& b, std::array<size_t, 2> tests) {
  const bool sums = (a.as == As::Reduction || b.as == As::Reduction) && a.variable == b.variable &&
                    terms_of(a) && terms_of(b) && (a.as != b.as || a.fold == b.fold) &&
                    std::max(a.fold, b.fold) < Fold::Least;
  const Value x = sums ? terms_of(a).value() : prepared(a);
  const Value y = sums ? terms_of(b).value() : prepared(b);
  Known result = sums ? Known{.as = As::Reduction,
                              .variable = a.variable,
                              .fold = (a.as == As::Reduction ? a : b).fold}
                      : Known{x == y && out_.constant_of(x) ? As::Invariant : As::Varying};
  in_vector([&] { result.value = out_.select(test, x, y); });
  for (size_t each = 0; sums && each < tested_sums_.size(); ++each) {
    const bool is_in_b = each >= tests[1];
    const bool is_in_a = each >= tests[0] && !is_in_b;
    if ((is_in_b || a.catches.contains(each)) && (is_in_a || b.catches.contains(each)))
      result.catches.insert(each);
  }
  return result;
}

// Only a chunk's total is tested, so each sum that an iteration would test must become a part of
// it.
void Iteration::check_the_tests_of_sums() {
  for (size_t each = 0; each < tested_sums_.size(); ++each) {
    if (!get(tested_sums_[each]).catches.contains(each)) throw Unfit{tested_sums_[each]};
  }
}

}  // namespace pelemay::vectorise
