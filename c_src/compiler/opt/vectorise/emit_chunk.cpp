// This part of Iteration makes the code that runs a chunk, and moves the loop past it.
#include <algorithm>
#include <cstddef>

#include "compiler/opt/vectorise/iteration.hpp"

namespace pelemay::vectorise {

Values Iteration::emit_chunk() {
  constexpr Wide kLeast = 8;
  const Value zero = out_.word(0);
  // A step takes about 100 microseconds, should LLVM leave it scalar.
  const Wide step = std::bit_floor(
      std::clamp<size_t>(400'000 / (count_instructions(vector_) + 1), 64, size_t{1} << kStepBits));
  Value to_read = out_.word(INT64_MAX >> 16);
  Value left = to_read;
  for (const Bound& bound : bounds_) {
    Value start = renamed(bound.parameter);
    if (out_.type_of(start) == Type::Int) start = out_.make(Op::Wrap, Type::I64, {start});
    const Value before =
        out_.apply(Op::Add, {start, out_.word(bound.bits - stride(bound.parameter))});
    const Value iterations = out_.apply(
        Op::Quot, {out_.apply(Op::Sub, {bound.to, before}), out_.word(stride(bound.parameter))});
    left = join(Fold::Least, left, iterations);
    if (!written_.contains(bound.parameter)) to_read = join(Fold::Least, to_read, iterations);
  }
  // A Vector that carries reductions cannot be split, so it takes a single step.
  const bool reduces =
      std::ranges::any_of(next_, [](const auto& each) { return each.second.as == As::Reduction; });
  const Value count = join(Fold::Least, left, out_.word(reduces ? step : power_of_two(kIndexBits)));

  // A writer that is full grows in the next iteration, by as much as the rest of the loop needs.
  const auto expect_rest = [&](Value done) {
    const auto reads = [this](const Bound& bound) { return !written_.contains(bound.parameter); };
    if (written_.size() != 1 || std::ranges::none_of(bounds_, reads)) return;
    const Value bits = out_.apply(
        Op::Mul, {out_.apply(Op::Sub, {to_read, done}), out_.word(stride(*written_.begin()))});
    const Value is_full =
        out_.both(out_.apply(Op::LessEqual, {left, done}), out_.apply(Op::Less, {done, to_read}));
    out_.effect(Op::SetContext, {out_.select(is_full, bits, zero)},
                offsetof(PelemayContext, expected_bits));
  };
  const auto too_few = [&] {
    expect_rest(zero);
    Values results = renamed(loop_.parameters);
    results.push_back(join(Fold::Greatest, count, zero));
    return results;
  };
  return out_.branch(out_.apply(Op::Less, {count, out_.word(kLeast)}), too_few, [&] {
    Values results = run_vector(count, reduces ? 0 : step);
    expect_rest(results.back());
    results.back() =
        join(Fold::Least, out_.apply(Op::Sub, {count, results.back()}), out_.word(step));
    return results;
  });
}

// This gives the parameters after the Vector, and then how many iterations it has done.
Values Iteration::run_vector(Value count, Wide step) {
  Instruction vector{Op::Vector, {count, out_.word(spent_)}, step};
  Values reductions;
  for (const auto& [parameter, next] : next_) {
    if (next.as == As::Reduction) reductions.push_back(parameter);
  }
  vector.regions.emplace_back();
  for (const Value parameter : reductions) carry_reduction(vector, parameter);
  vector.regions[0].body = std::move(vector_.body);
  std::vector<Type> types = out_.types_of(vector.parameters);
  types.push_back(Type::I64);
  const Values totals = out_.append(std::move(vector), types);

  Value done = totals.back();
  for (const Value total : totals) {
    if (out_.type_of(total) == Type::F64)
      done = out_.select(out_.apply(Op::IsFinite, {total}), done, out_.word(0));
  }
  const auto advance = [&] {
    out_.effect(Op::Spend, {done}, spent_);
    Values after;
    for (const Value parameter : loop_.parameters) {
      Value value = strides_.contains(parameter) ? advanced(parameter, done) : renamed(parameter);
      if (next_[parameter].as == As::Reduction) {
        const Value total = totals[std::ranges::find(reductions, parameter) - reductions.begin()];
        value = out_.type_of(total) == Type::F64 ? total
                                                 : join(next_[parameter].fold, value,
                                                        out_.make(Op::Convert, Type::Int, {total}));
      }
      if (end_mark_ && end_mark_->parameter == parameter)
        out_.effect(Op::Store, {end_mark_->address.first, value}, end_mark_->address.second);
      after.push_back(value);
    }
    return after;
  };
  Values results = out_.branch(out_.apply(Op::Less, {out_.word(0), done}), advance,
                               [&] { return renamed(loop_.parameters); });
  results.push_back(done);
  return results;
}

}  // namespace pelemay::vectorise
