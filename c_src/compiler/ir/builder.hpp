// Builds a function. It folds constants and merges repeated instructions as they arrive, so
// every pass that rebuilds the code also simplifies it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <tuple>

#include "compiler/ir/ir.hpp"
#include "pelemay/kernel_abi.h"
#include "pelemay/program_abi.h"

namespace pelemay::ir {

class Builder {
 public:
  Builder() : scopes_(1) {}

  Value constant(Type type, Wide immediate);
  Value truth(bool value) { return constant(Type::Bool, value ? 1 : 0); }
  Value real(double value) { return constant(Type::F64, to_immediate(value)); }

  Value make(Op op, Type type, Values operands = {}, Wide immediate = 0);
  // As `make`, for an operation whose result is a Bool or has the type of its last operand.
  Value apply(Op op, Values operands, Wide immediate = 0);
  Value math(MathFn fn, Values operands) {
    return apply(Op::Math, std::move(operands), static_cast<Wide>(fn));
  }
  Value both(Value a, Value b) { return apply(Op::And, {a, b}); }
  Value either(Value a, Value b) { return apply(Op::Or, {a, b}); }
  Value negated(Value a) { return apply(Op::Not, {a}); }
  Value select(Value test, Value a, Value b) { return apply(Op::Select, {test, a, b}); }

  void effect(Op op, Values operands, Wide immediate = 0);
  void check(Value holds, PelemayStatus otherwise) { effect(Op::Check, {holds}, otherwise); }

  // A typed Runtime call: a tag and a word for each operand, and for the result.
  std::pair<Value, Value> call(PelemayRuntimeCall runtime_call, Values operands);

  Value variable(Value first) { return make(Op::Variable, type_of(first), {first}); }
  // One that keeps its value from each time that this code runs to the next.
  Value lasting_variable(Value constant);
  // How many regions are open, and an unset variable in the one that was innermost at that depth.
  [[nodiscard]] size_t depth() const { return scopes_.size(); }
  Value variable_at(size_t depth, Type type) {
    return add(scopes_.at(depth - 1), {Op::Variable, type, {}, 0}, true);
  }
  Value get(Value variable) { return apply(Op::Get, {variable}); }
  void set(Value variable, Value value) { effect(Op::Set, {variable, value}); }

  // Instructions go to the innermost open region. A closed region can be opened again.
  void open(Region region = {});
  Region close(Values outputs = {});
  // A region that merges none of its instructions with those around it. These do not nest.
  void open_apart();
  Region close_apart(Values outputs);
  // Adds an instruction that owns `regions`, with the result types that they yield.
  Values nest(Op op, Values operands, std::vector<Region> regions, Wide immediate = 0);

  // An If; only the side taken is built when that is known.
  using Arm = std::function<Values()>;
  Values branch(Value test, const Arm& then, const Arm& otherwise);
  void when(Value test, const std::function<void()>& then);
  void loop(Region test, Region body);
  Values join(Value test, Region then, Region otherwise);
  // Of a constant, or of the test of a side that is being built.
  [[nodiscard]] std::optional<bool> outcome_of(Value test) const;
  Region side_of(Value test, bool holds, const Arm& arm);

  // From now on, effect-free instructions with only top-level operands go to the top level.
  void hoist_invariants() { hoisting_ = true; }
  void set_line(int line) { line_ = line; }

  [[nodiscard]] Type type_of(Value value) const { return function_.type_of(value); }
  [[nodiscard]] std::optional<Wide> constant_of(Value value) const {
    return facts_.at(value.id).constant;
  }
  // Whether the value is the same for every element of the source.
  [[nodiscard]] bool is_invariant(Value value) const { return facts_.at(value.id).invariant; }

  [[nodiscard]] size_t value_count() const { return facts_.size(); }

  Function finish(Values outputs = {});

 private:
  using Key = std::tuple<Op, Type, Values, Wide>;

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
  uint32_t first_apart_ = 0;     // the first value of such a region
  bool hoisting_ = false;
  int line_ = 0;
};

// An existing or simpler value equal to the instruction's result, if there is one.
std::optional<Value> fold(Builder& builder, Op op, Type type, const Values& operands,
                          Wide immediate);

}  // namespace pelemay::ir
