#include <algorithm>

#include "compiler/ir/ir.hpp"
#include "support/errors.hpp"

namespace pelemay::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Function& function)
      : function_(function), states_(function.types.size(), State::Undefined) {}

  void region(const Region& region) {
    for (const Instruction& each : region.body) instruction(each);
    use(region.outputs);

    for (const Instruction& each : region.body) leave(each.results);
  }

 private:
  enum class State : uint8_t { Undefined, InScope, OutOfScope };

  void instruction(const Instruction& instruction) {
    current_ = instruction.op;
    const int expected = info(instruction.op).operands;
    require(expected == kAnyCount || std::ssize(instruction.operands) == expected,
            "has the wrong number of operands");
    use(instruction.operands);
    for (const Region& inner : instruction.regions) region(inner);
    current_ = instruction.op;
    define(instruction.results);
    check_types(instruction);
  }

  void check_types(const Instruction& instruction) const {
    const Values& operands = instruction.operands;
    const Op op = instruction.op;
    if (op == Op::If || op == Op::Select || op == Op::Check || op == Op::Not) {
      require(function_.type_of(operands[0]) == Type::Bool, "needs a Bool");
    }
    if (op == Op::If || op == Op::Loop)
      require(instruction.regions.size() == 2, "needs two regions");
    if (op == Op::Set) require(alike(operands), "mixes types");
    if (op == Op::Loop) return require(instruction.regions[0].outputs.size() == 1, "needs a test");
    if (op == Op::Select) require(alike({operands[1], operands[2]}), "mixes types");
    if (op >= Op::Add && op <= Op::Equal) require(alike(operands), "mixes types");
    for (const Region& region : instruction.regions) {
      const auto same_type = [this](Value a, Value b) { return alike({a, b}); };
      require(std::ranges::equal(region.outputs, instruction.results, same_type),
              "yields other types than it returns");
    }
  }

  [[nodiscard]] bool alike(const Values& values) const {
    return std::ranges::all_of(values, [&](Value value) {
      return function_.type_of(value) == function_.type_of(values[0]);
    });
  }

  void define(const Values& values) {
    for (const Value value : values) {
      require(is(value, State::Undefined), "defines a value twice");
      states_[value.id] = State::InScope;
    }
  }

  void use(const Values& values) const {
    for (const Value value : values)
      require(is(value, State::InScope), "uses a value out of scope");
  }

  void leave(const Values& values) {
    for (const Value value : values) states_[value.id] = State::OutOfScope;
  }

  [[nodiscard]] bool is(Value value, State state) const {
    return value.id < states_.size() && states_[value.id] == state;
  }

  void require(bool holds, const char* fault) const {
    if (!holds) throw InternalError(std::string(info(current_).name) + " " + fault);
  }

  const Function& function_;
  std::vector<State> states_;
  Op current_ = Op::Const;
};

}  // namespace

void verify(const Function& function) { Verifier(function).region(function.root); }

}  // namespace pelemay::ir
