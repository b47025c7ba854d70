#include <catch2/catch.hpp>

#include "jit/tuning/profitability.hpp"
#include "support/code.hpp"

using namespace pelemay;
using namespace pelemay::test;
using ir::Op;

namespace {

Node positive() { return erlang(">", {x(), integer(0)}); }
Node first() { return erlang("element", {integer(1), x()}); }

ir::Function profiling(const Node& code) {
  return specialise(plans(code).program, kProfiling, {}).code;
}

}  // namespace

TEST_CASE("a pipeline is one loop, with no list and no tuple in memory") {
  const Node pairs = map(stage("Enum.filter", source(), positive()), tuple({x(), x()}));
  const Node code = sum(map(pairs, first()));
  CHECK_FALSE(plans(code).blocks.has_value());
  const ir::Function program = profiling(code);
  CHECK(count(program, Op::Loop) == 1);
  // The one allocation is for a sum that is a float.
  CHECK(count(program, Op::Allocate) == 1);
}

TEST_CASE("a loop frees what it allocates, unless that leaves the loop") {
  const Node sorted = call("Enum.sort", {x()});
  CHECK(count(profiling(sum(map(source(), erlang("hd", {sorted})))), Op::SetContext) == 1);
  CHECK(count(profiling(map(source(), sorted)), Op::SetContext) == 0);
}

TEST_CASE("a specialised kernel has only the paths that it is given") {
  const Plan plan = plans(stage("Enum.count", source(), positive())).program;
  Signature nothing_seen = kProfiling;
  nothing_seen.profile.resize(plan.kernel.types.size());
  CHECK(count(specialise(plan, kProfiling, {}).code, pelemay_enumerate) == 1);
  CHECK(count(specialise(plan, nothing_seen, {}).code, pelemay_enumerate) == 0);
  CHECK(encode(nothing_seen) != encode(kProfiling));
}

TEST_CASE("lowering tells how the work depends on the input") {
  const Growth linear = plans(stage("Enum.filter", capture(1), positive()), 1).growth;
  CHECK((linear.driver == 1 && !linear.nests && !linear.unrelated));
  CHECK(plans(map(source(), sum(x()))).growth.nests);
  CHECK(plans(stage("Enum.find", source(), positive())).growth.unrelated);
}

TEST_CASE("a site's gains pay for its losses, up to a point") {
  const auto losses_until_overdrawn = [](int64_t gain) {
    Profitability profitability;
    profitability.credit(gain);
    int losses = 1;
    while (!profitability.turn_away(false)) ++losses;
    return losses;
  };
  CHECK(losses_until_overdrawn(1) == 101);
  CHECK(losses_until_overdrawn(100'000) == 601);
  CHECK(losses_until_overdrawn(INT64_MAX) == 25101);
}

TEST_CASE("a tuple that holds another twice, level upon level, is not held as all of its fields") {
  Node pairs = x();
  for (int level = 0; level < 40; ++level) pairs = invoke(fn(tuple({x(), x()})), pairs);
  const TypedKernel kernel = specialise(plans(map(source(), pairs)).program, kProfiling, {});
  CHECK(count(kernel.code, Op::Allocate) > 0);
}

TEST_CASE("a stage is made a list before an inner loop that may be long, and not a short one") {
  const auto lists = [](Node last) {
    const Node range = call("Range.new", {integer(1), std::move(last), integer(1)});
    const Node checked = map(source(), erlang("div", {integer(6), x()}));
    const Node site = sum(map(checked, sum(map(range, x()))));
    return count(plans(site).program.kernel, ir::Op::ListStart);
  };
  CHECK(lists(integer(8)) == 0);
  CHECK(lists(integer(100'000'000'000)) == 1);
  CHECK(lists(x()) == 1);
}
