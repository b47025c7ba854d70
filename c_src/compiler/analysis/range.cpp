#include "compiler/analysis/range.hpp"

#include <algorithm>

#include "support/errors.hpp"

namespace pelemay {
namespace {

using ir::Op;

constexpr int kWideBits = 127;

Wide edge(bool negative) { return negative ? kWideMin : kWideMax; }

Wide plus(Wide a, Wide b) {
  Wide sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? edge(a < 0) : sum;
}

Wide minus(Wide a, Wide b) {
  Wide difference = 0;
  return __builtin_sub_overflow(a, b, &difference) ? edge(a < 0) : difference;
}

Wide times(Wide a, Wide b) {
  Wide product = 0;
  return __builtin_mul_overflow(a, b, &product) ? edge((a < 0) != (b < 0)) : product;
}

UnsignedWide largest(Range range) { return std::max(magnitude(range.low), magnitude(range.high)); }

UnsignedWide smallest(Range range) {
  return range.holds(0) ? 0 : std::min(magnitude(range.low), magnitude(range.high));
}

Range up_to(UnsignedWide size, bool negative, bool positive) {
  const bool beyond = size > kWideMax;
  const Wide low = beyond ? kWideMin : -static_cast<Wide>(size);
  const Wide high = beyond ? kWideMax : static_cast<Wide>(size);
  return {negative ? low : 0, positive ? high : 0};
}

Range product(Range a, Range b) {
  const auto [low, high] = std::minmax(
      {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

// This gives the least two's-complement range that holds both, which no bitwise operation leaves.
Range same_bits(Range a, Range b) {
  const Range both = hull(a, b);
  int bits = 0;
  while (bits < kWideBits && !both.within(Range::signed_bits(bits))) ++bits;
  const Range all = bits == kWideBits ? kAnyRange : Range::signed_bits(bits);
  return {both.is_natural() ? 0 : all.low, all.high};
}

Range bitwise_and(Range a, Range b) {
  if (a.is_natural() && b.is_natural()) return {0, std::min(a.high, b.high)};
  if (a.is_natural() || b.is_natural()) return {0, a.is_natural() ? a.high : b.high};
  return same_bits(a, b);
}

int shift_count(Wide count) { return static_cast<int>(std::clamp<Wide>(count, 0, kWideBits)); }

Wide shift_factor(Wide count) {
  return count >= kWideBits ? kWideMax : power_of_two(shift_count(count));
}

Range shifted_right(Range a, Range counts) {
  const int least = shift_count(counts.low);
  const int most = shift_count(counts.high);
  return {std::min(a.low >> least, a.low >> most), std::max(a.high >> least, a.high >> most)};
}

}  // namespace

Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Range clamp(Range range, Range limit) {
  return {std::clamp(range.low, limit.low, limit.high),
          std::clamp(range.high, limit.low, limit.high)};
}

Range result_range(Op op, Range a, Range b) {
  switch (op) {
    case Op::Add: return {plus(a.low, b.low), plus(a.high, b.high)};
    case Op::Sub: return {minus(a.low, b.high), minus(a.high, b.low)};
    case Op::Mul: return product(a, b);
    case Op::Abs: return up_to(largest(a), false, true);
    case Op::Quot:
      return up_to(largest(a) / std::max<UnsignedWide>(smallest(b), 1),
                   !a.is_natural() || !b.is_natural(), true);
    case Op::Rem:
      return up_to(std::min(largest(a), std::max<UnsignedWide>(largest(b), 1) - 1), a.low < 0,
                   a.high > 0);
    case Op::And: return bitwise_and(a, b);
    case Op::Or:
    case Op::Xor: return same_bits(a, b);
    case Op::Shl: return product(a, {shift_factor(b.low), shift_factor(b.high)});
    case Op::Shr: return shifted_right(a, b);
    default: throw InternalError("no range for " + std::string(info(op).name));
  }
}

Range square_range(Range a) {
  const Range squares = product(a, a);
  return {std::max<Wide>(squares.low, 0), squares.high};
}

}  // namespace pelemay
