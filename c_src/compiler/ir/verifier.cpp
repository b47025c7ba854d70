// The verifier holds each instruction to its row in ops.def, and checks that its values are in
// scope.
#include <algorithm>
#include <optional>

#include "compiler/ir/ir.hpp"
#include "support/errors.hpp"

namespace pelemay::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Function& function)
      : function_(function),
        states_(function.types.size(), State::Undefined),
        has_recursion_(contains(function.root, Op::Recursion)) {}

  void region(const Region& region) {
    for (const Instruction& each : region.body) instruction(each);
    use(region.outputs);
    for (const Instruction& each : region.body) leave(each.results);
  }

 private:
  enum class State : uint8_t { Undefined, InScope, OutOfScope };

  void instruction(const Instruction& instruction) {
    current_ = instruction.op;
    use(instruction.operands);
    define(instruction.parameters);
    for (const Region& inner : instruction.regions) region(inner);
    current_ = instruction.op;
    leave(instruction.parameters);
    define(instruction.results);

    const OpInfo& row = info(instruction.op);
    require((row.levels & function_.level) != 0, "is not allowed at this level");
    require((instruction.flags & ~row.traits) == 0, "has a flag that it does not take");
    require(row.immediate != Immediate::None || instruction.immediate == 0, "has an immediate");
    if (instruction.op == Op::Set && (function_.level & kFromSsa) != 0)
      require(has_recursion_, "is only for a Recursion at this level");
    const size_t outputs = check_regions(instruction);
    const size_t arrow = row.types.find("->");
    std::optional<Type> a;
    match(row.types.substr(0, arrow), instruction.operands, a);
    match(row.types.substr(arrow + 2), std::span(instruction.results).subspan(outputs), a);
  }

  // This gives how many results come from the regions. The row has the rest.
  [[nodiscard]] size_t check_regions(const Instruction& instruction) const {
    const OpInfo& row = info(instruction.op);
    const size_t regions = row.has(kTwoRegions) ? 2 : row.has(kOneRegion) ? 1 : 0;
    require(instruction.regions.size() == regions, "has the wrong number of regions");
    require(instruction.parameters.size() <= (row.has(kCarries) ? instruction.operands.size() : 0),
            "has too many parameters");
    if (regions == 0) return 0;

    const Values& outputs = instruction.next();
    require(outputs.size() <= instruction.results.size() &&
                alike(outputs, std::span(instruction.results).first(outputs.size())),
            "outputs other types than it returns");
    if (row.has(kCarries)) {
      require(alike(instruction.parameters, instruction.initial()) &&
                  alike(instruction.parameters, outputs),
              "carries values of other types than its parameters");
    }
    const Values& first = instruction.regions[0].outputs;
    if (instruction.op == Op::If) require(alike(first, outputs), "has sides that differ in type");
    if (instruction.op == Op::Loop)
      require(first.size() == 1 && function_.type_of(first[0]) == Type::Bool, "needs a test");
    return outputs.size();
  }

  // `words` is one side of a row's types, and `a` is the type that its variable has been given.
  void match(std::string_view words, std::span<const Value> values, std::optional<Type>& a) const {
    size_t next = 0;
    for (size_t from = 0; from < words.size();) {
      std::string_view word = words.substr(from, words.find(' ', from) - from);
      from += word.size() + 1;
      if (word.empty()) continue;
      const size_t end = word.ends_with("...") ? values.size() : next + 1;
      require(end <= values.size(), "has too few operands or results");
      for (word = word.substr(0, word.find('.')); next < end; ++next) {
        const Type type = function_.type_of(values[next]);
        if (word == "a" && !a) a = type;
        require(word == "a" ? type == a : word == "any" || word == name_of(type),
                "has the wrong types");
      }
    }
    require(next == values.size(), "has too many operands or results");
  }

  [[nodiscard]] bool alike(std::span<const Value> a, std::span<const Value> b) const {
    const auto type = [this](Value value) { return function_.type_of(value); };
    return std::ranges::equal(a, b, {}, type, type);
  }

  void define(const Values& values) {
    for (const Value value : values) {
      require(is(value, State::Undefined), "defines a value twice");
      const Type type = function_.type_of(value);
      require(type == Type::Term ? function_.level == kElixir
                                 : type != Type::Int || function_.level != kMachine,
              "has a type that is not allowed at this level");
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
  bool has_recursion_;
  Op current_ = Op::Const;
};

}  // namespace

void verify(const Function& function) { Verifier(function).region(function.root); }

}  // namespace pelemay::ir
