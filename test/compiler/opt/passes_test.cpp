#include <catch2/catch.hpp>

#include "support/code.hpp"
#include "support/errors.hpp"

using namespace pelemay;
using namespace pelemay::test;
using ir::Op;

namespace {

bool uses(const ir::Function& function, ir::Type type) {
  bool found = false;
  walk(function.root, [&](const ir::Instruction& each) {
    for (const ir::Value value : each.results) found |= function.type_of(value) == type;
  });
  return found;
}

}  // namespace

TEST_CASE("maps and a sum fuse into one loop with no list") {
  const Plan fused = plan(sum(map(map(source(), times(x(), x())), plus(x(), integer(1)))));
  CHECK(fused.sums);
  CHECK(count(fused.kernel, Op::EachElement) == 1);
  CHECK(count(fused.kernel, Op::Loop) + count(fused.kernel, Op::ListAppend) == 0);
  CHECK(count_in_loop(fused.kernel, Op::Mul) == 1);
  CHECK(count_in_loop(fused.kernel, Op::Add) == 1);
}

TEST_CASE("an unknown call is refused by name and line") {
  try {
    plan(map(source(), call("Mine.helper", {x()})));
    FAIL("it was accepted");
  } catch (const Refusal& refusal) {
    CHECK_THAT(refusal.what(), Catch::Contains("Mine.helper/1"));
    CHECK(refusal.line == x().line);
  }
}

TEST_CASE("constant arithmetic is folded") {
  const Node site =
      map(source(), plus(x(), erlang("div", {times(integer(6), integer(7)), integer(2)})));
  const ir::Function code = typed(site, kIntegers).code;
  CHECK(count(code, Op::Mul) + count(code, Op::Quot) == 0);
  CHECK_THAT(print(code), Catch::Contains(" 21:i64"));
}

TEST_CASE("the kinds of results are inferred") {
  const Node halved = erlang("/", {x(), integer(2)});
  const Node small = erlang("<", {x(), integer(9)});
  CHECK(typed(map(source(), halved), kIntegers).results == KindSet{Kind::Float});
  CHECK(typed(map(source(), small), kFloats).results == KindSet{Kind::Boolean});

  const TypedKernel mixed = typed(map(source(), if_else(small, x(), halved)), kIntegers);
  CHECK(mixed.results == kNumbers);
  CHECK(count(mixed.code, Op::EmitKind) == 1);
}

TEST_CASE("code that raises for every element needs no kernel") {
  const Node site = map(source(), erlang("rem", {x(), integer(2)}));
  CHECK(Bailout::of_status(typed(site, kFloats).always).reason == BailoutReason::Raises);
  CHECK(typed(site, kIntegers).always == PELEMAY_DONE);
}

TEST_CASE("ranges prove overflow checks away") {
  const Node site = map(map(source(), times(x(), integer(2))), plus(x(), integer(1)));
  CHECK(count(typed(site, kIntegers).code, Op::Check) == 0);
  CHECK(count(typed(site, {.elements = {Kind::Integer}, .width = Width::Word}).code, Op::Check) ==
        2);
}

TEST_CASE("after a remainder, later stages need no checks of their own") {
  const Node step = erlang("rem", {times(x(), plus(x(), integer(1))), integer(1'000'003)});
  const int first = count(typed(map(source(), step), kIntegers).code, Op::Check);
  CHECK(first > 0);
  CHECK(count(typed(map(map(map(source(), step), step), step), kIntegers).code, Op::Check) ==
        first);
}

TEST_CASE("the width decides how a remainder is computed") {
  const Node site = map(source(), erlang("rem", {times(x(), x()), integer(1'000'003)}));
  const auto at = [&](Width width) {
    return typed(site, {.elements = {Kind::Integer}, .width = width}).code;
  };
  CHECK(count(at(Width::Narrow), Op::Rem) == 0);
  CHECK(count(at(Width::Narrow), Op::ExactMulAdd) == 1);
  CHECK(count(at(Width::Word), Op::Rem) == 1);
  CHECK_FALSE(uses(at(Width::Word), ir::Type::I128));
  CHECK(uses(at(Width::Double), ir::Type::I128));
}

TEST_CASE("a finiteness check waits for the result, unless a step could hide the infinity") {
  const Node square = times(x(), x());
  CHECK(count(typed(map(source(), plus(square, real(1))), kFloats).code, Op::IsFinite) == 1);
  CHECK(count(typed(map(source(), erlang("/", {real(1), square})), kFloats).code, Op::IsFinite) ==
        2);
}

TEST_CASE("a zero's sign is checked only if it shows and the VM has not settled it") {
  const Node negated = erlang("-", {x()});
  const auto checks = [](const Node& body, const VmFacts& vm) {
    return count(typed(map(source(), body), kFloats, vm).code, Op::IsNotMinusZero);
  };
  CHECK(checks(negated, {}) == 1);
  CHECK(checks(negated, {.negation_is_ieee = true}) == 0);
  CHECK(checks(call(":math.exp", {negated}), {}) == 0);
}

TEST_CASE("a libm call on outer variables leaves the loop, and its check stays") {
  const Node site = map(source(), times(x(), call(":math.log", {capture(1)})));
  const ir::Function code =
      typed(site, {.elements = {Kind::Float}, .captures = {CaptureType::Float}}).code;
  CHECK(count(code, Op::Math) == 1);
  CHECK(count_in_loop(code, Op::Math) == 0);
  CHECK(count(code, Op::Check) == count_in_loop(code, Op::Check));
}

TEST_CASE("a signature's name reads back, and no other text does") {
  const Signature signature{
      Source::Range, kNumbers, Width::Double, {CaptureType::List, CaptureType::Atom}};
  CHECK(decode_signature(encode(signature)) == signature);
  for (const char* text : {"", "l1", "x1n", "l1n-i", "l1n../", "lzn"}) {
    CHECK_FALSE(decode_signature(text).has_value());
  }
}
