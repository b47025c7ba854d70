#include "runtime/feedback.hpp"

#include <catch2/catch.hpp>
#include <future>

using namespace pelemay;

namespace {

constexpr Feedback::Ways kAll = {true, true};

// Microseconds a call, by way.
struct Truth {
  std::array<int64_t, 3> times;
  int64_t counted = 10'000;
};

// Gives the time of the calls over the least that it could have been.
double run(Feedback& feedback, int size, const Truth& truth, int calls,
           Feedback::Ways ways = kAll) {
  int64_t total = 0;
  for (int call = 0; call < calls; ++call) {
    const Feedback::Choice choice = feedback.choose(size, ways);
    const int64_t time = truth.times[static_cast<size_t>(choice.way)];
    total += time;
    if (choice.timed) feedback.learn(size, {choice.way, 1000 * time, 1000 * truth.counted}, ways);
  }
  return static_cast<double>(total) / calls / static_cast<double>(std::ranges::min(truth.times));
}

Way best(const Feedback& feedback, int size) { return feedback.lesson(size).value().best; }

}  // namespace

TEST_CASE("each size finds its best way, and contests cost little") {
  Feedback feedback;
  CHECK(run(feedback, 3, {{10'000, 1000, 550}}, 5000) < 1.03);
  CHECK(run(feedback, 4, {{10'000, 100, 250}}, 5000) < 1.03);
  CHECK(run(feedback, 5, {{100, 130, 200}, 100}, 5000) < 1.04);
  CHECK(best(feedback, 3) == Way::ManyThreads);
  CHECK(best(feedback, 4) == Way::OneThread);
  CHECK(best(feedback, 5) == Way::Beam);
}

TEST_CASE(
    "the BEAM is not tried where the count says that it is far slower, nor threads on short "
    "calls") {
  Feedback feedback;
  CHECK(run(feedback, 3, {{10'000, 20, 10'000}}, 5000) == 1);
}

TEST_CASE("threads that copy nothing are tried on short calls too") {
  Feedback feedback;
  CHECK(run(feedback, 3, {{10'000, 10, 6}}, 50'000, {.many = true, .many_copy_nothing = true}) <
        1.03);
  CHECK(best(feedback, 3) == Way::ManyThreads);
}

TEST_CASE("a rival that is far slower gets only two calls") {
  Feedback feedback;
  CHECK(run(feedback, 3, {{10'000, 1000, 11'000}}, 20) == 2);
}

TEST_CASE("a decision is revisited soon after the data changes") {
  Feedback feedback;
  run(feedback, 3, {{10'000, 1000, 550}}, 1000);
  run(feedback, 3, {{10'000, 1000, 3000}}, 60);
  CHECK(best(feedback, 3) == Way::OneThread);
}

TEST_CASE("a way that is not ready is not chosen") {
  Feedback feedback;
  run(feedback, 3, {{10'000, 1000, 550}}, 100);
  CHECK(feedback.choose(3, {}).way == Way::OneThread);
}

TEST_CASE("what was learned reads back, and damage is ignored") {
  Feedback learned;
  run(learned, 3, {{10'000, 1000, 550}}, 100);
  Feedback loaded;
  loaded.load(learned.save());
  CHECK(loaded.choose(3, kAll).way == Way::ManyThreads);
  CHECK(loaded.longest() == learned.longest());

  for (const char* text : {"", "x", "5\n3 7 1 9 9", "5\n99 2 1 9 9", "5\n3 2 1 nan 9",
                           "5\n3 2 1 9 0", "-5\n3 2 1 9 9"}) {
    Feedback damaged;
    damaged.load(text);
    CHECK_FALSE(damaged.lesson(3).has_value());
  }
}

TEST_CASE("callers that race still find the best way", "[parallel]") {
  Feedback feedback;
  const auto calls = [&] { run(feedback, 3, {{10'000, 1000, 300}}, 20'000); };
  auto other = std::async(std::launch::async, calls);
  calls();
  other.get();
  calls();
  CHECK(best(feedback, 3) == Way::ManyThreads);
}
