#include <catch2/catch.hpp>

#include "support/code.hpp"
#include "support/errors.hpp"

using namespace pelemay;
using namespace pelemay::test;
using ir::Op;

namespace {

Node less_one() { return erlang("-", {x(), integer(1)}); }

ir::Function over_floats(const Node& body, std::vector<Node> definitions) {
  return specialise(plans(map(source(), body), 0, std::move(definitions)).blocks.value(), kFloats,
                    {})
      .code;
}

ir::Function profiling(const Node& code, std::vector<Node> definitions = {}) {
  return specialise(plans(code, 0, std::move(definitions)).program, kProfiling, {}).code;
}

// f1 calls f2 twice, and so on.
std::vector<Node> doubling(int levels) {
  const auto name = [](int level) { return "f" + std::to_string(level); };
  std::vector<Node> all = {definition(name(levels), {clause({x()}, times(x(), x()))})};
  for (int level = 1; level < levels; ++level) {
    const auto next = [&](double step) { return call(name(level + 1), {times(x(), real(step))}); };
    all.push_back(definition(name(level), {clause({x()}, plus(next(2), next(3)))}));
  }
  return all;
}

}  // namespace

TEST_CASE("helpers are inlined, and past a budget are procedures") {
  CHECK(count_in_loop(over_floats(call("f1", {x()}), doubling(3)), Op::Add) == 3);
  const Plans large = plans(map(source(), call("f1", {x()})), 0, doubling(30));
  CHECK_FALSE(large.blocks.has_value());
  CHECK_FALSE(large.program.kernel.procedures.empty());
}

TEST_CASE("a closure that is passed to a helper leaves only its body") {
  const Node f = variable("f");
  const Node twice = definition("twice", {clause({f, x()}, invoke(f, invoke(f, x())))});
  const ir::Function code = over_floats(call("twice", {fn(times(x(), x())), x()}), {twice});
  CHECK(print(code) ==
        print(typed(map(map(source(), times(x(), x())), times(x(), x())), kFloats).code));
}

TEST_CASE("a constant argument picks a clause, and the others leave no code") {
  const Node f = definition("f", {clause({atom(2), x()}, call(":math.sin", {x()})),
                                  clause({integer(6), x()}, times(x(), x()))});
  const ir::Function code = over_floats(call("f", {times(integer(2), integer(3)), x()}), {f});
  CHECK(count(code, Op::Mul) == 1);
  CHECK(count(code, Op::Math) + count(code, Op::If) == 0);
}

TEST_CASE("an unused value goes, unless it may raise") {
  const auto ignoring = [](const Node& unused) {
    return over_floats(call("f", {unused, x()}),
                       {definition("f", {clause({variable("y"), x()}, x())})});
  };
  CHECK(count(ignoring(erlang("<", {x(), real(1)})), Op::Less) == 0);
  CHECK(count(ignoring(times(x(), x())), Op::IsFinite) == 1);
}

TEST_CASE("clauses test and open their argument once") {
  const auto tagged = [](int clauses) {
    std::vector<Node> all;
    for (int tag = 0; tag < clauses; ++tag)
      all.push_back(clause({tuple({integer(tag), variable("y")})}, variable("y")));
    return plans(case_of(source(), std::move(all))).program.kernel;
  };
  CHECK(count(tagged(1), Op::TupleSize) == 1);
  CHECK(count(tagged(6), Op::TupleSize) == 1);
}

TEST_CASE("a tagged result allocates nothing") {
  const Node y = variable("y");
  const Node checked = if_else(erlang(">", {x(), integer(0)}), tuple({atom(1), x()}), atom(2));
  const Node opened =
      case_of(checked, {clause({tuple({atom(1), y})}, y), clause({atom(2)}, integer(0))});
  // The one allocation is for a sum that is a float.
  CHECK(count(profiling(sum(map(source(), opened))), Op::Allocate) == 1);
}

TEST_CASE("tail calls are a loop, and only other calls need frames") {
  const auto down = [](const Node& step) {
    return profiling(call("down", {source()}),
                     {definition("down", {clause({integer(0)}, integer(0)), clause({x()}, step)})});
  };
  const ir::Function tail = down(call("down", {less_one()}));
  CHECK(count(tail, Op::Loop) == 1);
  CHECK(count(tail, Op::Recur) == 0);
  CHECK(count(down(plus(x(), call("down", {less_one()}))), Op::Recur) == 1);
}

TEST_CASE("unrolling makes as many iterations as a narrow integer can need, unless it is off") {
  const Node step = call("digits", {erlang("div", {x(), integer(1000)})});
  const Node digits = definition(
      "digits", {clause({integer(0)}, integer(0)), clause({x()}, plus(step, integer(1)))});
  const Node site = {Form::Site, 1, "", {map(source(), call("digits", {x()})), digits}};
  SiteCode code = {.expression = serialise(site), .atoms = kKnownAtoms};
  CHECK(count(plan_site(code).blocks.value().kernel, Op::Quot) == 7);
  code.options.disabled_passes = {"unroll_recursion"};
  CHECK_FALSE(plan_site(code).blocks.has_value());
}

TEST_CASE("masked arithmetic wraps") {
  const Node cube = times(times(x(), x()), x());
  const auto checks = [](const Node& body) {
    const Signature words = {.elements = {Kind::Integer}, .width = Width::Word};
    return count(typed(map(source(), body), words).code, Op::Check);
  };
  CHECK(checks(cube) > 0);
  CHECK(checks(erlang("band", {cube, integer(0xFFFF'FFFF)})) == 0);
}
