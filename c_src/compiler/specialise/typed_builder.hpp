// A Typed is an Elixir value as a tagged union that is split into typed IR values. For each kind
// that the value may have, it holds a test of whether it has that kind, and the payload if it does.
// With one possible kind the test is a constant, and costs nothing.
//
// Tuples, ranges, views and updated maps undergo scalar replacement of aggregates: each is held as
// its fields, and is materialised in memory only on a path where it escapes.
//
//     %t = Tuple %a %b                   %sum:int = Add %a %b
//     %sum = Add (Field %t 0) (Field %t 1)
#pragma once

#include <span>

#include "compiler/ir/builder.hpp"
#include "compiler/specialise/shape.hpp"
#include "support/lazy.hpp"

namespace pelemay {

struct Typed;

struct Aggregate {
  Layout layout;
  ir::Value test;
  std::vector<Typed> fields;
};

struct Typed {
  // There are no kinds if the value never exists, because the code before it raises.
  KindSet kinds;
  std::array<ir::Value, kKinds.size()> tests;
  // The payloads are an Int, an F64, a Bool, an atom's index and a Ref. An integer that is absent
  // is still in range.
  std::array<ir::Value, kKinds.size()> payloads;
  // These are in the order of their layouts. If there are any, the kinds include Aggregate.
  std::vector<Aggregate> aggregates;

  // `narrowed` is for code that runs only if the value has one of these kinds.
  [[nodiscard]] Typed narrowed(KindSet to) const {
    return {kinds & to, tests, payloads,
            to.has(Kind::Aggregate) ? aggregates : std::vector<Aggregate>{}};
  }
};

Shape shape_of(const Typed& value);

// A TypedBuilder builds the typed level of the IR.
class TypedBuilder : public ir::Builder {
 public:
  using Value = ir::Value;
  using Op = ir::Op;

  // These work on single IR values.
  Value whole(Wide value) { return constant(ir::Type::Int, value); }
  Value to_word(Value integer) { return make(Op::Convert, ir::Type::I64, {integer}); }
  Value bits_of_float(Value real) { return make(Op::Bitcast, ir::Type::I64, {real}); }
  Value less(Value a, Value b) { return apply(Op::Less, {a, b}); }
  Value at_most(Value a, Value b) { return apply(Op::LessEqual, {a, b}); }
  Value between(Value low, Value x, Value high) { return both(at_most(low, x), at_most(x, high)); }
  Value equal(Value a, Value b) { return apply(Op::Equal, {a, b}); }
  Value plus(Value a, Value b) { return apply(Op::Add, {a, b}); }
  // `with` applies an operation to a value and a constant of its type.
  Value with(Op op, Value a, Wide b) { return apply(op, {a, constant(type_of(a), b)}); }
  Value equals(Value a, Wide b) { return with(Op::Equal, a, b); }
  Value masked_equals(Value a, Wide mask, Wide b) { return equals(with(Op::And, a, mask), b); }
  Value choose_value(Value test, const Lazy<Value>& then, const Lazy<Value>& otherwise);
  Value and_then(Value test, const Lazy<Value>& next) {
    return choose_value(test, next, truth(false));
  }

  // These make a value of one kind.
  Typed only(Kind kind, Value payload);
  Typed boolean(Value truth) { return only(Kind::Boolean, truth); }
  Typed integer(Value payload) { return only(Kind::Integer, payload); }
  // `format` is the code of a Format that the word is known to fit, or 0.
  Typed integer_of_word(Value word, int format = 0) {
    return integer(make(Op::Convert, ir::Type::Int, {word}, format));
  }
  Typed float_of_bits(Value w) { return only(Kind::Float, make(Op::Bitcast, ir::Type::F64, {w})); }
  Typed term(Value ref) { return only(Kind::Term, ref); }
  // An atom's payload is a plain word, so `raw` uses that kind to carry any word.
  Typed raw(Value word) { return only(Kind::Atom, word); }
  Typed aggregate(Layout::Tag tag, std::vector<Typed> fields, std::vector<int> keys = {});
  Typed aggregate(const Aggregate& of) {
    return aggregate(of.layout.tag, of.fields, of.layout.keys);
  }
  // A block holds a value as a word and a kind. `kind` is used only if there are several `kinds`.
  Typed from_word(KindSet kinds, Value bits, Value kind);

  Value is(KindSet kinds, const Typed& value);
  Value has_tag(Layout::Tag tag, const Typed& value);
  // `payload` returns a zero if the value cannot have that kind.
  Value payload(Kind kind, const Typed& value);
  Value integer_of(const Typed& value) { return payload(Kind::Integer, value); }
  Value word_of(const Typed& value);
  Value kind_of(const Typed& value);

  Typed choose(Value test, const Lazy<Typed>& then, const Lazy<Typed>& otherwise);

  // `flatten` returns the IR values that hold `whole` in a shape that covers it. `unflatten` is its
  // inverse, and takes what it needs from the front of `values`.
  ir::Values flatten(const Shape& shape, const Typed& whole);
  Typed unflatten(const Shape& shape, std::span<const Value>& values);
  // `stored` makes a term of any value, and returns its Ref.
  std::function<Value(const Typed&)> stored;
  Value materialise(const Aggregate& of) { return stored({{Kind::Aggregate}, {}, {}, {of}}); }

  // Use these only where plain Elixir raises. In a guard they fail the guard.
  Typed raise();
  void raise_unless(Value holds);
  Typed raise_unless(Value holds, const Lazy<Typed>& then);
  BailoutReason reason_to_raise = BailoutReason::Raises;
  // Use this and `check` for a limit of native code. They bail out, in a guard too.
  Typed bail_out(BailoutReason reason);

  Value guard(const Lazy<Typed>& test);
  // Inside a guard, `guard_ok` is a Bool that is true while nothing has raised.
  [[nodiscard]] std::optional<Value> guard_ok() const { return guard_ok_; }

 private:
  Typed without_other_forms(const Shape& shape, Typed value);

  std::optional<Value> guard_ok_;
};

}  // namespace pelemay
