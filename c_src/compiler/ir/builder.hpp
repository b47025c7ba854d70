// A Builder makes a function. It folds constants and merges repeated instructions as they arrive
// (local value numbering), so every pass that rebuilds the code also simplifies it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <tuple>

#include "compiler/ir/ir.hpp"

namespace pelemay::ir {

class Builder {
 public:
  using Arm = std::function<Values()>;
  using Body = std::function<Values(const Values& parameters)>;

  Builder() : scopes_(1) {}

  Value constant(Type type, Wide immediate);
  Value truth(bool value) { return constant(Type::Bool, value ? 1 : 0); }
  Value real(double value) { return constant(Type::F64, to_immediate(value)); }
  Value word(Wide value) { return constant(Type::I64, value); }

  Value make(Op op, Type type, Values operands = {}, Attributes attributes = {});
  // This is `make` for an operation whose row gives a Bool, or its last operand's type.
  Value apply(Op op, Values operands, Attributes attributes = {});
  Value math(MathFn fn, Values operands) { return apply(Op::Math, std::move(operands), fn); }
  Value both(Value a, Value b) { return apply(Op::And, {a, b}); }
  Value either(Value a, Value b) { return apply(Op::Or, {a, b}); }
  Value negated(Value a) { return apply(Op::Not, {a}); }
  Value select(Value test, Value a, Value b) { return apply(Op::Select, {test, a, b}); }

  // This adds an instruction that has no result.
  void effect(Op op, Values operands, Attributes attributes = {});
  void check(Value holds, BailoutReason otherwise) { effect(Op::Check, {holds}, otherwise); }
  // This adds an instruction as it is, with new results of the given types.
  Values append(Instruction instruction, const std::vector<Type>& results);

  // A typed RuntimeCall gives two words, and the first is a Ref if it is a term.
  std::pair<Value, Value> call(PelemayRuntimeCall runtime_call, Values operands,
                               Type first = Type::I64);

  Value variable(Value first) { return make(Op::Variable, type_of(first), {first}); }
  // This variable is declared at the top level, so it keeps its value between runs of this code.
  Value lasting_variable(Value constant);
  // `depth` counts the open regions. `variable_at` declares an unset variable in the region that
  // was innermost at that depth.
  [[nodiscard]] size_t depth() const { return scopes_.size(); }
  Value variable_at(size_t depth, Type type) {
    return add(scopes_.at(depth - 1), {Op::Variable, type, {}, {}}, true);
  }
  Value get(Value variable) { return apply(Op::Get, {variable}); }
  void set(Value variable, Value value) { effect(Op::Set, {variable, value}); }

  // Instructions go to the innermost open region. A closed region can be opened again.
  void open(Region region = {});
  Region close(Values outputs = {});
  // Such a region merges none of its instructions with those around it. These do not nest.
  void open_apart();
  Region close_apart(Values outputs);
  // This adds an instruction that owns one region, whose outputs become its results.
  Values nest(Op op, Values operands, Region region, Attributes attributes = {});

  // These add an If. Only the side that is taken is built, if that is known.
  Values branch(Value test, const Arm& then, const Arm& otherwise);
  void when(Value test, const std::function<void()>& then);
  // These are the two steps of `branch`, for a caller that adds to the sides in between.
  Region side_of(Value test, bool holds, const Arm& arm);
  Values join(Value test, Region then, Region otherwise);
  // A test's outcome is known if it is a constant, or the test of a side that is being built.
  [[nodiscard]] std::optional<bool> outcome_of(Value test) const;

  // These add a Loop. The second carries values, and gives their last ones.
  void loop(Region test, Region body);
  Values loop(Values initial, const Body& test, const Body& body);
  // This adds any operation that carries values, with a region from each of `bodies`.
  Values carry(Op op, Values initial, const std::vector<Body>& bodies);
  Value parameter(Type type) { return new_value(type); }

  // From now on, pure instructions with only top-level operands go to the top level.
  void hoist_invariants() { hoisting_ = true; }
  void set_line(int line) { location_ = {line}; }
  void set_location(Location location) { location_ = location; }
  [[nodiscard]] Location location() const { return location_; }

  [[nodiscard]] Type type_of(Value value) const { return function_.type_of(value); }
  [[nodiscard]] std::vector<Type> types_of(const Values& values) const;
  [[nodiscard]] std::optional<Wide> constant_of(Value value) const {
    return facts_.at(value.id).constant;
  }
  // An invariant value is the same for every element of the source.
  [[nodiscard]] bool is_invariant(Value value) const { return facts_.at(value.id).invariant; }

  Function finish(Level level = kElixir, Values outputs = {});

 private:
  using Key = std::tuple<Op, Type, Values, Attributes>;

  struct Scope {
    Region region;
    std::vector<Key> keys;
  };

  struct Facts {
    std::optional<Wide> constant;
    bool invariant = false;
    std::optional<Value> negates;
  };

  Value new_value(Type type);
  Value add(Scope& scope, Key key, bool has_result);

  Function function_;
  std::vector<Facts> facts_;
  std::vector<Scope> scopes_;
  std::map<Key, Value> available_;
  std::map<Value, bool> taken_;  // the tests of the branches that are open
  uint32_t first_apart_ = 0;     // the first value of the region that is open apart
  bool hoisting_ = false;
  Location location_;
};

// This gives an existing or simpler value that equals the instruction's result, if there is one.
std::optional<Value> fold(Builder& builder, Op op, Type type, const Values& operands,
                          Wide immediate);

}  // namespace pelemay::ir
