#include "jit/tuning/backoff.hpp"

#include <catch2/catch.hpp>

using namespace pelemay;
using namespace std::chrono_literals;

namespace {

struct Tally {
  int tries = 0;
  int rests = 0;
};

Tally fail_calls(Backoff& backoff, int calls, Backoff::Clock::duration each) {
  Tally tally;
  Backoff::Clock::time_point now(1h);
  for (int call = 0; call < calls; ++call, now += each) {
    if (backoff.skips([now] { return now; })) continue;
    ++tally.tries;
    tally.rests += backoff.failed(now) ? 1 : 0;
  }
  return tally;
}

}  // namespace

TEST_CASE("a few failures skip nothing, and a success forgets them") {
  Backoff backoff;
  for (int iteration = 0; iteration < 10; ++iteration) {
    CHECK(fail_calls(backoff, Backoff::kPatience - 1, 1ms).tries == Backoff::kPatience - 1);
    backoff.succeeded();
  }
  CHECK_FALSE(backoff.active());
}

TEST_CASE("a site that always fails tries about one call in 65") {
  Backoff backoff;
  const Tally tally = fail_calls(backoff, 65'000, 1ms);
  CHECK(tally.tries >= 1000);
  CHECK(tally.tries <= 1010);
  CHECK(tally.rests == 0);
}

TEST_CASE("only very short calls rest, and once for each rest's length") {
  Backoff backoff;
  CHECK(fail_calls(backoff, 100'000, 1us).rests == 5);
}

TEST_CASE("two costly failures in a row make a site back off, and one does not") {
  Backoff backoff;
  const Backoff::Clock::time_point now(1h);
  backoff.failed(now, true);
  CHECK_FALSE(backoff.skips());
  backoff.failed(now + 1s, true);
  CHECK(backoff.skips());
}
