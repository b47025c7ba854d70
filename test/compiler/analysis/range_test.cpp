#include "compiler/analysis/range.hpp"

#include <catch2/catch.hpp>

#include "compiler/ir/builder.hpp"

using namespace pelemay;
using ir::Op;

namespace {

std::vector<Range> small_ranges() {
  std::vector<Range> ranges;
  for (const int low : {-9, -4, -1, 0, 1, 3}) {
    for (const int high : {-4, -1, 0, 2, 8}) {
      if (low <= high) ranges.push_back({low, high});
    }
  }
  return ranges;
}

// Counts the results outside the inferred range. The folder declines what is undefined.
int escapes(Op op, Range a, Range b) {
  ir::Builder out;
  const Range inferred = result_range(op, a, b);
  int found = 0;
  for (Wide x = a.low; x <= a.high; ++x) {
    for (Wide y = b.low; y <= b.high; ++y) {
      const ir::Values operands = {out.constant(ir::Type::Int, x), out.constant(ir::Type::Int, y)};
      const auto result = out.constant_of(out.apply(op, operands));
      found += result && !inferred.holds(*result) ? 1 : 0;
    }
  }
  return found;
}

}  // namespace

TEST_CASE("an inferred range holds every result") {
  const Op op = GENERATE(Op::Add, Op::Sub, Op::Mul, Op::Quot, Op::Rem, Op::Abs, Op::And, Op::Or,
                         Op::Xor, Op::Shl, Op::Shr);
  INFO(info(op).name);
  int found = 0;
  for (const Range a : small_ranges()) {
    for (const Range b : small_ranges()) found += escapes(op, a, b);
  }
  CHECK(found == 0);
}

TEST_CASE("ranges saturate at 128 bits instead of wrapping") {
  const Range large = Range::signed_bits(100);
  CHECK(result_range(Op::Mul, large, large) == kAnyRange);
  CHECK(result_range(Op::Add, kAnyRange, kAnyRange) == kAnyRange);
  CHECK(result_range(Op::Shl, large, {0, 1000}) == kAnyRange);
  CHECK(square_range(large) == Range{0, kWideMax});
}
