#include <array>
#include <charconv>
#include <map>

#include "compiler/ir/ir.hpp"
#include "compiler/ir/kinds.hpp"
#include "compiler/ir/runtime_calls.hpp"

namespace pelemay::ir {
namespace {

std::string shortest_text(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

class Printer {
 public:
  explicit Printer(const Function& function) : function_(function) {}

  std::string print() {
    body(function_.root, "");
    return text_;
  }

 private:
  void body(const Region& region, const std::string& indent) {
    for (const Instruction& instruction : region.body) line(instruction, indent);
    if (!region.outputs.empty()) text_ += indent + "yield" + uses(region.outputs) + "\n";
  }

  void line(const Instruction& instruction, const std::string& indent) {
    text_ += indent;
    if (!instruction.results.empty()) text_ += definitions(instruction.results) + " = ";
    text_ += info(instruction.op).name;
    text_ += immediate(instruction) + uses(instruction.operands);
    for (const Region& region : instruction.regions) {
      text_ += " {\n";
      body(region, indent + "  ");
      text_ += indent + "}";
    }
    text_ += "\n";
  }

  [[nodiscard]] std::string immediate(const Instruction& instruction) const {
    const Wide value = instruction.immediate;
    switch (instruction.op) {
      case Op::Const:
        return " " + (function_.type_of(instruction.result()) == Type::F64
                          ? shortest_text(to_double(value))
                          : to_decimal(value));
      case Op::Math:
      case Op::RoundDecimal:
        return (instruction.is_approximate() ? ".~" : ".") +
               std::string(name_of(instruction.math()));
      case Op::RuntimeCall:
        return "." + std::string(kRuntimeCalls.at(static_cast<size_t>(value)).name);
      case Op::IsKind:
        return "[" + to_string(KindSet::from_bits(static_cast<unsigned>(value))) + "]";
      default: return value == 0 ? "" : "[" + to_decimal(value) + "]";
    }
  }

  std::string definitions(const Values& values) {
    constexpr std::array kTypeNames = {"term", "bool", "int", "f64", "i64", "i128", "ref"};
    std::string text;
    for (const Value value : values) {
      text += (text.empty() ? "" : ", ") + name(value) + ":";
      text += kTypeNames[static_cast<size_t>(function_.type_of(value))];
    }
    return text;
  }

  std::string uses(const Values& values) {
    std::string text;
    for (const Value value : values) text += " " + name(value);
    return text;
  }

  // Numbered in order of appearance, so equal code prints equally whatever its history.
  std::string name(Value value) {
    return "%" + std::to_string(numbers_.try_emplace(value, numbers_.size()).first->second);
  }

  const Function& function_;
  std::map<Value, size_t> numbers_;
  std::string text_;
};

}  // namespace

std::string print(const Function& function) { return Printer(function).print(); }

size_t count_instructions(const Region& region, Op op) {
  size_t count = 0;
  walk(region, [&](const Instruction& each) { count += each.op == op ? 1 : 0; });
  return count;
}

size_t count_instructions(const Region& region) {
  size_t count = 0;
  walk(region, [&count](const Instruction&) { ++count; });
  return count;
}

}  // namespace pelemay::ir
