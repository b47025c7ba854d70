#include "runtime/blocks/total.hpp"

#include <algorithm>
#include <cmath>

namespace pelemay::runtime {

void Total::prepare(PelemayBlock& block) const {
  std::ranges::fill(block.integer_sum, 0);
  block.float_sum = real_.value_or(0.0);
}

// A call's kernels only ever widen their kinds, so terms of one kind never follow the other kind.
Bailout Total::absorb(const PelemayBlock& block, KindSet terms) {
  if (terms == KindSet{Kind::Integer}) {
    for (size_t limb = 0; limb < limbs_.size(); ++limb) limbs_[limb] += block.integer_sum[limb];
  } else if (terms == KindSet{Kind::Float}) {
    real_ = block.float_sum;
  } else if (!fold(block)) {
    return {BailoutReason::WideSum};
  }
  return {!real_ || std::isfinite(*real_) ? BailoutReason::None : BailoutReason::Raises};
}

void Total::add(const Total& other) {
  for (size_t limb = 0; limb < limbs_.size(); ++limb) limbs_[limb] += other.limbs_[limb];
}

bool Total::fold(const PelemayBlock& block) {
  const auto is_integer = [&](int64_t i) {
    return static_cast<Kind>(block.out_kinds[i]) == Kind::Integer;
  };
  int64_t next = 0;
  if (!real_) {
    for (; next < block.count && is_integer(next); ++next) limbs_[0] += block.out_words[next];
    if (next == block.count) return true;
    const auto so_far = as_word();
    if (!so_far) return false;
    real_ = static_cast<double>(*so_far);
  }

  double sum = *real_;
  for (; next < block.count; ++next) {
    // A mask chooses the term, because the next kind is hard to predict.
    const int64_t word = block.out_words[next];
    const auto converted = std::bit_cast<int64_t>(static_cast<double>(word));
    const int64_t mask = -static_cast<int64_t>(is_integer(next));
    sum += std::bit_cast<double>((converted & mask) | (word & ~mask));
  }
  real_ = sum;
  return true;
}

// `carried` leaves 32 unsigned bits in every limb but the last, which has the sign.
Total::Limbs Total::carried(Limbs limbs) {
  for (size_t limb = 0; limb + 1 < limbs.size(); ++limb) {
    limbs[limb + 1] += limbs[limb] >> PELEMAY_LIMB_BITS;
    limbs[limb] &= power_of_two(PELEMAY_LIMB_BITS) - 1;
  }
  return limbs;
}

std::optional<int64_t> Total::as_word() const {
  const Limbs limbs = carried(limbs_);
  if (limbs.back() != 0 && limbs.back() != -1) return std::nullopt;
  Wide value = 0;
  for (size_t limb = limbs.size(); limb-- > 0;) {
    value = value * power_of_two(PELEMAY_LIMB_BITS) + limbs[limb];
  }
  const auto word = static_cast<int64_t>(value);
  return word == value ? std::optional(word) : std::nullopt;
}

Term Total::to_term(ErlNifEnv* env) const {
  if (real_) return enif_make_double(env, *real_);
  if (const auto word = as_word()) return enif_make_int64(env, *word);
  std::array<uint8_t, 32> digits{};
  Limbs limbs = carried(limbs_);
  const bool negative = limbs.back() < 0;
  if (negative) {
    for (Wide& limb : limbs) limb = -limb;
    limbs = carried(limbs);
  }
  size_t at = 0;
  for (size_t limb = 0; limb < limbs.size(); ++limb) {
    const size_t bytes = limb + 1 < limbs.size() ? PELEMAY_LIMB_BITS / 8 : sizeof(Wide);
    for (size_t i = 0; i < bytes; ++i) digits[at++] = static_cast<uint8_t>(limbs[limb] >> 8 * i);
  }
  return make_big_integer(env, negative, digits);
}

}  // namespace pelemay::runtime
