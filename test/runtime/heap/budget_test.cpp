#include "runtime/heap/budget.hpp"

#include <catch2/catch.hpp>

using namespace pelemay;
using namespace pelemay::runtime;

namespace {

constexpr size_t kMiB = size_t{1} << 20;

void take_in_small_parts(Budget& budget, size_t bytes) {
  for (size_t taken = 0; taken < bytes; taken += kMiB / 4) budget.take(kMiB / 4);
}

}  // namespace

TEST_CASE("the node's calls share one limit, and an ended call gives its part back") {
  const size_t half = Budget::node_limit() / 2;
  Budget second;
  second.start(half + 1);
  {
    Budget first;
    first.start(half + kMiB);
    first.take(half + kMiB);
    CHECK_THROWS_AS(second.take(half), std::bad_alloc);
  }
  CHECK_NOTHROW(second.take(half));
  CHECK_THROWS_AS(second.take(2), std::bad_alloc);
}

TEST_CASE("a call may hold more for a large object, or for a caller with a large heap") {
  Budget budget;
  budget.start(SIZE_MAX, true);
  take_in_small_parts(budget, kMiB);
  CHECK_FALSE(budget.needs_caller());
  take_in_small_parts(budget, 99 * kMiB);
  CHECK(budget.needs_caller());

  budget.set_caller({.size = kMiB});
  CHECK(budget.excess() == BailoutReason::Garbage);
  budget.set_caller({.size = 30 * kMiB});
  CHECK(budget.excess() == BailoutReason::None);
  budget.set_caller({.size = kMiB});
  budget.note_object(10 * kMiB);
  CHECK(budget.excess() == BailoutReason::None);
  budget.set_caller({.size = kMiB, .limit = 50 * kMiB});
  CHECK(budget.excess() == BailoutReason::HeapLimit);
}

TEST_CASE("a call has little to spare while the node's other calls hold much") {
  Budget budget;
  budget.start(SIZE_MAX, true);
  take_in_small_parts(budget, 20 * kMiB);
  budget.set_caller({});
  CHECK(budget.excess() == BailoutReason::None);
  Budget other;
  other.take(300 * kMiB);
  CHECK(budget.excess() == BailoutReason::Garbage);
}
