// An Elixir value as typed values: for each kind that it may have, whether it has that kind and
// what it holds then. With one possible kind the tests are constants and cost nothing.
#pragma once

#include <span>

#include "compiler/ir/builder.hpp"
#include "compiler/specialise/shape.hpp"

namespace pelemay {

struct Typed;

// A value that is held as its fields, and so needs no memory.
struct Aggregate {
  Layout layout;
  ir::Value test;
  std::vector<Typed> fields;
};

struct Typed {
  // Empty for a value that never exists, because the code before it raises.
  KindSet kinds;
  std::array<ir::Value, kKinds.size()> tests;
  // Int, F64, Bool, I64 for an atom's index, Ref, and I64 for an object's address and sort. An
  // integer that is absent is still in range.
  std::array<ir::Value, kKinds.size()> payloads;
  // In the order of their layouts. If there are any, the kinds include Aggregate.
  std::vector<Aggregate> aggregates;
};

Shape shape_of(const Typed& value);

class TypedBuilder : public ir::Builder {
 public:
  using Value = ir::Value;
  using Lazy = std::function<Typed()>;

  Typed only(Kind kind, Value payload);
  Typed aggregate(Layout layout, std::vector<Typed> fields);
  // From a word and its kind, as the block holds them. `kind` is used only if there are several.
  Typed from_word(KindSet kinds, Value word, Value kind);

  Value is(KindSet kinds, const Typed& value);
  Value payload(Kind kind, const Typed& value);
  Value word_of(const Typed& value);
  Value kind_of(const Typed& value);

  Typed choose(Value test, const Lazy& then, const Lazy& otherwise);

  // The typed values that hold `value` as one of `shape`, which must cover it, and the way back.
  ir::Values flatten(const Shape& shape, const Typed& whole);
  Typed unflatten(const Shape& shape, std::span<const Value>& values);
  // Puts a value that a shape has no layout for in memory, and gives its object.
  std::function<Value(const Aggregate&)> materialise;

  // Elixir raises unless `holds`. In a guard that only makes the guard fail.
  void require(Value holds);
  Typed raise();
  Typed raise_unless(Value holds, const Lazy& then);
  Value guard(const Lazy& test);
  // Inside a guard: whether nothing has raised so far.
  [[nodiscard]] std::optional<Value> guard_ok() const { return guard_ok_; }

  // Only the VM knows the answer unless `holds`, in a guard or not.
  void assume(Value holds, BailoutReason otherwise = BailoutReason::Unsupported) {
    check(holds, otherwise);
  }
  Typed bail_out(BailoutReason reason = BailoutReason::Unsupported);

 private:
  Typed without_other_layouts(const Shape& shape, Typed value);

  std::optional<Value> guard_ok_;
};

}  // namespace pelemay
