// The code that runs a chunk, and moves the loop past it.
#include <algorithm>
#include <cstddef>

#include "compiler/opt/vectorise/iteration.hpp"

namespace pelemay::vectorise {

Value Iteration::run() {
  constexpr Wide kLeast = 8;
  const auto word = [this](Wide value) { return out_.constant(Type::I64, value); };
  const auto least = [this](Value a, Value b) {
    return out_.select(out_.apply(Op::Less, {a, b}), a, b);
  };
  Value to_read = word(INT64_MAX >> 16);
  const bool sums =
      std::ranges::any_of(held_, [](const auto& each) { return each.second.as == As::Reduction; });
  const Wide step = iterations_of_a_step();
  Value iterations_left = to_read;
  for (const Bound& bound : bounds_) {
    const Value spare = out_.apply(
        Op::Sub, {bound.to, out_.apply(Op::Add, {word_of_start(bound.variable),
                                                 word(bound.bits - stride(bound.variable))})});
    const Value iterations = out_.apply(Op::Quot, {spare, word(stride(bound.variable))});
    iterations_left = least(iterations_left, iterations);
    if (!written_.contains(bound.variable)) to_read = least(to_read, iterations);
  }
  const Value count = least(iterations_left, word(sums ? step : power_of_two(kIndexBits)));

  // A writer that is full grows in the next iteration, by as much as the rest of the loop needs.
  const auto expect_rest = [&](Value done) {
    const auto reads = [this](const Bound& bound) { return !written_.contains(bound.variable); };
    if (written_.size() != 1 || std::ranges::none_of(bounds_, reads)) return;
    const Value bits = out_.apply(
        Op::Mul, {out_.apply(Op::Sub, {to_read, done}), word(stride(*written_.begin()))});
    const Value is_full = out_.both(out_.apply(Op::LessEqual, {iterations_left, done}),
                                    out_.apply(Op::Less, {done, to_read}));
    out_.effect(Op::SetContext, {out_.select(is_full, bits, word(0))},
                offsetof(PelemayContext, expected_bits));
  };
  const auto too_few = [&] {
    expect_rest(word(0));
    return Values{out_.select(out_.apply(Op::Less, {count, word(1)}), word(0), count)};
  };
  const auto enough = [&] {
    const std::map<Value, Value> parts = start_partial_sums();
    std::vector<Region> regions;
    regions.push_back(std::move(vector_));
    regions[0].outputs = {word(0)};
    Value done =
        out_.nest(Op::Vector, {count, word(spent_)}, std::move(regions[0]), sums ? 0 : step)[0];
    for (const auto& [variable, part] : parts) {
      if (out_.type_of(part) == Type::F64)
        done = out_.select(out_.apply(Op::IsFinite, {total(variable, part)}), done, word(0));
    }
    out_.when(out_.apply(Op::Less, {word(0), done}), [&] {
      for (const auto& [variable, part] : parts)
        out_.set(outside_(variable), total(variable, part));
      advance(done);
    });
    expect_rest(done);
    return Values{least(out_.apply(Op::Sub, {count, done}), word(step))};
  };
  return out_.branch(out_.apply(Op::Less, {count, word(kLeast)}), too_few, enough)[0];
}

// About 100 microseconds, should LLVM leave it scalar.
Wide Iteration::iterations_of_a_step() const {
  const size_t iterations = 400'000 / (count_instructions(vector_) + 1);
  return std::bit_floor(std::clamp<size_t>(iterations, 64, size_t{1} << kStepBits));
}

void Iteration::advance(Value count) {
  out_.effect(Op::Spend, {count}, spent_);
  for (const auto& [variable, step] : strides_) {
    const Type type = source_.type_of(variable);
    const Value iterations =
        type == Type::Int ? out_.make(Op::Convert, type, {count}, Format{kIndexBits + 1}.code())
                          : count;
    out_.set(outside_(variable),
             out_.apply(Op::Add, {start_of(variable),
                                  out_.apply(Op::Mul, {iterations, out_.constant(type, step)})}));
  }
  if (end_mark_) {
    const auto [address, offset] = end_mark_->address;
    out_.effect(Op::Store, {address, out_.get(outside_(end_mark_->variable))}, offset);
  }
}

}  // namespace pelemay::vectorise
