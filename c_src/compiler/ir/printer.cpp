// The printer writes a function as text. docs/ir.md explains the form.
#include <charconv>
#include <map>

#include "compiler/ir/formats.hpp"
#include "compiler/ir/ir.hpp"
#include "compiler/ir/kinds.hpp"
#include "compiler/ir/runtime_calls.hpp"

namespace pelemay::ir {
namespace {

std::string constant_text(Type type, Wide immediate) {
  if (type == Type::Bool) return immediate != 0 ? "true" : "false";
  if (type != Type::F64) return to_decimal(immediate) + ":" + std::string(name_of(type));
  std::array<char, 32> text{};
  char* const end = std::to_chars(text.data(), text.data() + text.size(), to_double(immediate)).ptr;
  return std::string(text.data(), end) + ":f64";
}

class Printer {
 public:
  explicit Printer(const Function& function) : function_(function) { body(function.root, ""); }

  std::string text;

 private:
  // Constants are printed where they are used.
  void body(const Region& region, const std::string& indent) {
    for (const Instruction& each : region.body) {
      if (each.op == Op::Const) {
        names_[each.result()] = constant_text(function_.type_of(each.result()), each.immediate);
      } else {
        line(each, indent);
      }
    }
    if (!region.outputs.empty()) text += indent + "output" + uses(region.outputs) + "\n";
  }

  void line(const Instruction& instruction, const std::string& indent) {
    text += indent;
    if (!instruction.results.empty()) text += define(instruction.results) + " = ";
    text += info(instruction.op).name;
    for (const auto& [flag, name] : kFlagNames) {
      if (instruction.has(flag)) text += "." + std::string(name);
    }
    const std::string immediate = immediate_text(instruction.op, instruction.immediate);
    if (!immediate.empty()) text += "[" + immediate + "]";
    text += uses(instruction.operands);
    if (!instruction.parameters.empty()) text += " as " + define(instruction.parameters);
    for (const Region& region : instruction.regions) {
      text += " {\n";
      body(region, indent + "  ");
      text += indent + "}";
    }
    text += "\n";
  }

  // Values are numbered in order of appearance, so equal code prints equally whatever its history.
  std::string define(const Values& values) {
    std::string list;
    for (const Value value : values) {
      list += (list.empty() ? "" : " ") + (names_[value] = "%" + std::to_string(defined_++));
      list += ":" + std::string(name_of(function_.type_of(value)));
    }
    return list;
  }

  std::string uses(const Values& values) {
    std::string list;
    for (const Value value : values) list += " " + names_.try_emplace(value, "%?").first->second;
    return list;
  }

  const Function& function_;
  std::map<Value, std::string> names_;
  size_t defined_ = 0;
};

}  // namespace

std::string immediate_text(Op op, Wide immediate) {
  const auto index = static_cast<size_t>(immediate);
  const Format format = Format::of_code(immediate);
  switch (info(op).immediate) {
    case Immediate::Math: return std::string(kMathNames.at(index));
    case Immediate::Call: return std::string(kRuntimeCalls.at(index).name);
    case Immediate::Reason: return kBailouts.at(index).name;
    case Immediate::Kinds: return to_string(KindSet::from_bits(index));
    case Immediate::Format:
      if (immediate == 0) return "";
      return (format.real && format.is_signed ? "s" : "") + std::string(format.letter()) +
             std::to_string(format.size) + (format.little ? "le" : "");
    default: return immediate == 0 ? "" : to_decimal(immediate);
  }
}

std::string print(const Function& function) {
  std::string text = Printer(function).text;
  for (size_t number = 0; const Function& procedure : function.procedures)
    text += "; procedure " + std::to_string(number++) + "\n" + print(procedure);
  return text;
}

}  // namespace pelemay::ir
