#include "jit/tuning/feedback.hpp"

#include <catch2/catch.hpp>
#include <future>

using namespace pelemay;

namespace {

constexpr Feedback::Strategies kAll = {true, true};

// A Truth has the microseconds that a call takes with each strategy, and its work.
struct Truth {
  std::array<int64_t, 3> times;
  int64_t counted = 10'000;
};

// `call` returns a call's microseconds. Its times and its count are `scale` times those of `truth`.
int64_t call(Feedback& feedback, int size, const Truth& truth, Feedback::Strategies strategies,
             int64_t scale) {
  const Feedback::Choice choice = feedback.choose(size, strategies);
  const int64_t time = scale * truth.times[static_cast<size_t>(choice.strategy)];
  const int64_t beam = scale * truth.times[0];
  const int64_t work = choice.strategy == Strategy::Beam ? 0 : 1000 * scale * truth.counted;
  const int threads = choice.strategy == Strategy::ManyThreads ? 2 : 1;
  for (int64_t so_far = 500; so_far < time; so_far += 500) {
    if (!choice.deadline.has_passed(1000 * so_far, work * so_far / time, threads)) continue;
    feedback.learn(size, {Strategy::Beam, 1000 * beam, 0, 1000 * so_far}, strategies);
    return so_far + beam;
  }
  if (choice.timed) feedback.learn(size, {choice.strategy, 1000 * time, work}, strategies);
  if (choice.is_for_the_count)
    feedback.learn(size, {Strategy::Beam, 1000 * beam, work}, strategies);
  return time + (choice.is_for_the_count ? beam : 0);
}

// `run` returns the time of the calls over the least that it could have been. Each call's scale is
// drawn from 1 to `spread`.
double run(Feedback& feedback, int size, const Truth& truth, int calls,
           Feedback::Strategies strategies = kAll, int64_t spread = 1) {
  int64_t total = 0;
  int64_t least = 0;
  for (int64_t number = 0; number < calls; ++number) {
    const int64_t scale = 1 + number * 37 % spread;
    total += call(feedback, size, truth, strategies, scale);
    least += scale * std::ranges::min(truth.times);
  }
  return static_cast<double>(total) / static_cast<double>(least);
}

Strategy best(const Feedback& feedback, int size) { return feedback.winner(size).value().best; }

}  // namespace

TEST_CASE("each size finds its best strategy, and trials cost little") {
  Feedback feedback;
  CHECK(run(feedback, 3, {{10'000, 1000, 550}}, 5000) < 1.03);
  CHECK(run(feedback, 4, {{10'000, 100, 250}}, 5000) < 1.03);
  CHECK(run(feedback, 5, {{100, 130, 200}, 100}, 5000) < 1.04);
  CHECK(best(feedback, 3) == Strategy::ManyThreads);
  CHECK(best(feedback, 4) == Strategy::OneThread);
  CHECK(best(feedback, 5) == Strategy::Beam);
}

TEST_CASE("a clear winner is timed on the BEAM only once it has saved enough for that") {
  Feedback feedback;
  CHECK(run(feedback, 3, {{10'000, 20, 10'000}}, 5000) == 1);
  CHECK_FALSE(feedback.winner(3).has_value());
  CHECK(run(feedback, 3, {{10'000, 20, 10'000}}, 100'000) < 1.02);
  CHECK(best(feedback, 3) == Strategy::OneThread);
}

TEST_CASE("a long call that loses bails out, and twenty calls lose little in all") {
  const int64_t counted = GENERATE(10'000, 40'000, 150'000);
  Feedback feedback;
  CHECK(run(feedback, 3, {{40'000, 400'000, 300'000}, counted}, 20) < 1.06);
  CHECK(best(feedback, 3) == Strategy::Beam);
  CHECK(run(feedback, 3, {{40'000, 400'000, 300'000}, counted}, 2000) < 1.02);
}

TEST_CASE("a winner that bailed out too early is native from its second call") {
  Feedback feedback;
  const Truth truth{{100'000, 20'000, 20'000}, 10'000};
  CHECK(run(feedback, 3, truth, 1, {.beam = true}) > 5);
  CHECK(run(feedback, 3, truth, 20, {.beam = true}) == 1);
}

TEST_CASE("a loser that is too short for a deadline is found out in three calls") {
  Feedback feedback;
  run(feedback, 3, {{100, 800, 800}, 100}, 3);
  CHECK(best(feedback, 3) == Strategy::Beam);
}

TEST_CASE("calls that differ in their work are compared by their counts") {
  Feedback feedback;
  CHECK(run(feedback, 3, {{5, 8, 8}, 10}, 20'000, {.beam = true}, 100) < 1.04);
  CHECK(run(feedback, 4, {{8, 5, 5}, 5}, 20'000, {.beam = true}, 100) < 1.04);
  CHECK(best(feedback, 3) == Strategy::Beam);
  CHECK(best(feedback, 4) == Strategy::OneThread);
}

TEST_CASE("the BEAM wins a near tie, and loses once native code has become faster") {
  Feedback feedback;
  run(feedback, 3, {{100, 98, 200}, 100}, 100, {.beam = true});
  CHECK(best(feedback, 3) == Strategy::Beam);
  run(feedback, 3, {{100, 30, 200}, 100}, 500, {.beam = true});
  CHECK(best(feedback, 3) == Strategy::OneThread);
}

TEST_CASE("short calls are timed too, and those that lose are marked as too short to turn away") {
  Feedback feedback;
  run(feedback, 0, {{1, 2, 2}, 2}, 200);
  CHECK(best(feedback, 0) == Strategy::Beam);
  CHECK(feedback.choose(0, kAll).is_too_short);
}

TEST_CASE("a slow first call does not decide against native code") {
  Feedback feedback;
  run(feedback, 3, {{300, 900, 900}, 300}, 1, {.beam = true});
  CHECK(run(feedback, 3, {{300, 50, 50}, 300}, 50, {.beam = true}) == 1);
}

TEST_CASE("of many callers at once, only two try native code that has lost") {
  Feedback feedback;
  run(feedback, 3, {{100, 800, 800}, 100}, 3);
  while (feedback.choose(3, kAll).strategy == Strategy::Beam)
    feedback.learn(3, {Strategy::Beam, 100'000, 0}, kAll);
  int native = 1;
  for (int caller = 0; caller < 200; ++caller)
    native += feedback.choose(3, kAll).strategy == Strategy::Beam ? 0 : 1;
  CHECK(native == 2);
}

TEST_CASE("timings of the BEAM that never end become ever rarer") {
  Feedback feedback;
  int granted = 0;
  for (int request = 0; request < 1'000'000; ++request)
    granted += feedback.wants_beam_time(3) ? 1 : 0;
  CHECK(granted == 24);
}

TEST_CASE("threads that copy nothing are tried on short calls too") {
  Feedback feedback;
  CHECK(run(feedback, 3, {{10'000, 10, 6}}, 50'000, {.many = true, .many_copy_nothing = true}) <
        1.03);
  CHECK(best(feedback, 3) == Strategy::ManyThreads);
}

TEST_CASE("a candidate that is far slower gets only two calls") {
  Feedback feedback;
  CHECK(run(feedback, 3, {{10'000, 1000, 11'000}}, 20) == 2);
}

TEST_CASE("a decision is revisited soon after the data changes") {
  Feedback feedback;
  run(feedback, 3, {{10'000, 1000, 550}}, 1000);
  run(feedback, 3, {{10'000, 1000, 3000}}, 60);
  CHECK(best(feedback, 3) == Strategy::OneThread);
}

TEST_CASE("a strategy that is not ready is not chosen") {
  Feedback feedback;
  run(feedback, 3, {{10'000, 1000, 550}}, 100);
  CHECK(feedback.choose(3, {}).strategy == Strategy::OneThread);
}

TEST_CASE("what was learned reads back, and damage is ignored") {
  Feedback learned;
  run(learned, 3, {{10'000, 1000, 550}}, 100);
  Feedback loaded;
  loaded.load(learned.save());
  CHECK(loaded.choose(3, kAll).strategy == Strategy::ManyThreads);
  CHECK(loaded.longest() == learned.longest());

  for (const char* text : {"", "x", "5\n3 7 1 9 9 1", "5\n99 2 1 9 9 1", "5\n3 2 1 nan 9 1",
                           "5\n3 2 1 9 0 1", "5\n3 2 1 9 9 -1", "-5\n3 2 1 9 9 1"}) {
    Feedback damaged;
    damaged.load(text);
    CHECK_FALSE(damaged.winner(3).has_value());
  }
}

TEST_CASE("callers that race still find the best strategy", "[parallel]") {
  Feedback feedback;
  const auto calls = [&] { run(feedback, 3, {{10'000, 1000, 300}}, 20'000); };
  auto other = std::async(std::launch::async, calls);
  calls();
  other.get();
  calls();
  CHECK(best(feedback, 3) == Strategy::ManyThreads);
}
