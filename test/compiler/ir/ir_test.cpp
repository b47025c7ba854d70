#include <catch2/catch.hpp>

#include "compiler/ir/builder.hpp"
#include "support/code.hpp"
#include "support/errors.hpp"

using namespace pelemay;
using namespace pelemay::ir;
using namespace pelemay::test;

TEST_CASE("the builder folds constants and merges repeats") {
  Builder out;
  const Value six = out.apply(Op::Mul, {out.constant(Type::Int, 2), out.constant(Type::Int, 3)});
  CHECK(to_decimal(out.constant_of(six).value_or(0)) == "6");

  const Value input = out.make(Op::Capture, Type::I64);
  CHECK(out.apply(Op::Add, {input, input}) == out.apply(Op::Add, {input, input}));
}

TEST_CASE("the builder folds nothing that could change an answer") {
  Builder out;
  const Value huge = out.constant(Type::Int, kWideMax);
  CHECK_FALSE(out.constant_of(out.apply(Op::Add, {huge, huge})).has_value());
  CHECK_FALSE(out.constant_of(out.apply(Op::Quot, {huge, out.constant(Type::Int, 0)})).has_value());
  constexpr MathFn kSine = *find_math("sin");
  CHECK_FALSE(out.constant_of(out.math(kSine, {out.real(1)})).has_value());

  const Value number = out.make(Op::Bitcast, Type::F64, {out.make(Op::Capture, Type::I64)});
  CHECK(out.apply(Op::Add, {number, out.real(0)}) != number);
}

TEST_CASE("the verifier finds a value out of scope, and mixed types") {
  Builder out;
  const Value word = out.make(Op::Capture, Type::I64);
  const char* fault = "has the wrong types";
  SECTION("types") { out.make(Op::Add, Type::I64, {word, out.real(1)}); }
  SECTION("scope") {
    Value inner;
    out.when(out.apply(Op::Less, {word, word}), [&] { inner = out.apply(Op::Add, {word, word}); });
    out.effect(Op::Emit, {inner});
    fault = "out of scope";
  }
  CHECK_THROWS_WITH(verify(out.finish(kMachine)), Catch::Contains(fault));
}

TEST_CASE("printed code tells constants apart, but not lines") {
  const auto printed = [](Node constant, int line) {
    constant.line = line;
    return print(plan(map(source(), erlang("+", {x(), constant}))).kernel);
  };
  CHECK(printed(integer(1), 1) == printed(integer(1), 2));
  CHECK(printed(integer(1), 1) != printed(real(1), 1));
  CHECK(printed(real(0.0), 1) != printed(real(-0.0), 1));
  CHECK(printed(real(0.3), 1) != printed(real(0.30000000000000004), 1));
}

TEST_CASE("a site that is cut short, or names what it was not given, is an internal error") {
  const std::string bytes =
      serialise({Form::Site, 1, "", {sum(map(source(), if_else(x(), real(1), capture(1))))}});
  for (size_t at = 0; at < bytes.size(); ++at) {
    CHECK_THROWS_AS(plan_site({bytes.substr(0, at), 1, kKnownAtoms}), InternalError);
  }
  CHECK_THROWS_AS(plan_site({bytes, 0, kKnownAtoms}), InternalError);
  CHECK_NOTHROW(plan_site({bytes, 1, kKnownAtoms}));
}

TEST_CASE("a builder refuses code that goes on growing") {
  const auto grow = [] {
    Builder out;
    for (int each = 0; each < 1'000'000; ++each) out.constant(Type::I64, each);
  };
  CHECK_THROWS_AS(grow(), Refusal);
}
