// This is interval arithmetic on integers. A bound that reaches the edge of 128 bits means "or
// beyond".
#pragma once

#include "compiler/ir/ops.hpp"
#include "support/wide.hpp"

namespace pelemay {

struct Range {
  Wide low = 0;
  Wide high = 0;

  static constexpr Range signed_bits(int bits) {
    return {-power_of_two(bits), power_of_two(bits) - 1};
  }

  [[nodiscard]] bool is_single() const { return low == high; }
  [[nodiscard]] bool is_natural() const { return low >= 0; }
  [[nodiscard]] bool holds(Wide value) const { return low <= value && value <= high; }
  [[nodiscard]] bool within(Range outer) const { return outer.low <= low && high <= outer.high; }
  bool operator==(const Range&) const = default;
};

constexpr Range kWordRange = Range::signed_bits(63);
constexpr Range kAnyRange = {kWideMin, kWideMax};

Range hull(Range a, Range b);
// This gives the part of `range` that is left once values outside `limit` have failed a check.
Range clamp(Range range, Range limit);

// This gives the range of an operation's results. A unary operation ignores `b`.
Range result_range(ir::Op op, Range a, Range b);
Range square_range(Range a);

}  // namespace pelemay
