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

TEST_CASE("a call that holds much is held to its caller's heap limit") {
  Budget budget;
  budget.start(SIZE_MAX);
  take_in_small_parts(budget, kMiB);
  CHECK_FALSE(budget.needs_heap_limit());
  take_in_small_parts(budget, 99 * kMiB);
  CHECK(budget.needs_heap_limit());

  budget.set_heap_limit(0);
  CHECK(budget.excess() == BailoutReason::None);
  budget.set_heap_limit(50 * kMiB);
  CHECK(budget.excess() == BailoutReason::HeapLimit);
}

TEST_CASE("only the largest of a call's binaries counts") {
  Budget budget;
  budget.start(3 * kMiB);
  for (int i = 0; i < 10; ++i) budget.note_binary(2 * kMiB);
  CHECK_THROWS_AS(budget.take(2 * kMiB), std::bad_alloc);
  budget.forget_binaries();
  CHECK_NOTHROW(budget.take(2 * kMiB));
}
