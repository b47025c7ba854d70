#include "backend/gpu/emit/emit_source.hpp"

#include <map>
#include <numeric>

#include "backend/gpu/emit/control.hpp"
#include "backend/gpu/emit/expressions.hpp"
#include "kernel_headers.hpp"
#include "pelemay/kernel_abi.h"

namespace pelemay::gpu {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Region;
using ir::Value;
using std::string;
using std::to_string;

string control(size_t offset, size_t word = 0) {
  return "control[" + to_string(offset / sizeof(int64_t) + word) + "]";
}

// A failed check does not leave the kernel, so that a compiler can unroll it and load ahead.
class SourceEmitter {
 public:
  SourceEmitter(const DevicePlan& plan, const DeviceSignature& signature,
                const DeviceKernelCode& kernel)
      : plan_(plan), signature_(signature), code_(kernel.code), output_(kernel.output) {}

  string emit() {
    string parameters = "GLOBAL i64* RESTRICT control";
    for (size_t source = 0; source < DevicePlan::kMostSources; ++source)
      parameters += ", GLOBAL const u8* RESTRICT source" + to_string(source);
    line("KERNEL void " + string(kKernelName) + "(" + parameters +
         ", GLOBAL u8* RESTRICT output) {");
    ++depth_;
    prologue();
    body(code_.root);
    for (int limb = 0; limb < limbs(); ++limb) {
      const string sum = "sum" + to_string(limb);
      line(store("own + " + to_string(8 * limb), 8, {64, true, true},
                 output_.tag == DeviceOutput::Tag::Real ? "bits_of_real(" + sum + ")" : sum) +
           ";");
    }
    line("if (status != 0) " + control(offsetof(Control, status)) + " = status;");
    return (plan_.options.fast_math ? "#define PELEMAY_FAST_MATH\n" : "") +
           (kKernelHeaders + text_) + "}\n";
  }

 private:
  [[nodiscard]] int limbs() const {
    return static_cast<int>(count_instructions(code_.root, Op::Sum));
  }

  void prologue() {
    line("int status = 0, fuel = " + to_string(kFuel) + ";");
    line("const i64 first = " + control(offsetof(Control, first)) + ";");
    line("const i64 count = " + control(offsetof(Control, count)) + ";");
    line("const i64 across = " + control(offsetof(Control, across)) + ";");
    for (size_t source = 0; source < plan_.sources.size(); ++source) {
      const string number = to_string(source);
      line("const i64 origin" + number + " = " + control(offsetof(Control, origins), source) + ";");
      line("const i64 length" + number + " = " + control(offsetof(Control, lengths), source) + ";");
    }
    line("output += " + control(offsetof(Control, output)) + ";");
    if (!output_.is_for_each_element())
      line("GLOBAL u8* const own = output + THREAD * " + to_string(output_.bytes) + ";");
    for (int limb = 0; limb < limbs(); ++limb) {
      line((output_.tag == DeviceOutput::Tag::Real ? "double sum" : "i64 sum") + to_string(limb) +
           " = 0;");
    }
  }

  void body(const Region& region) {
    for (const Instruction& instruction : region.body) statement(instruction);
  }

  void block(const string& head, const std::function<void()>& inside) {
    line(head + "{");
    ++depth_;
    inside();
    --depth_;
    line("}");
  }

  void statement(const Instruction& instruction) {
    std::vector<string> in;
    for (const Value operand : instruction.operands) in.push_back(name(operand));
    const string immediate = to_decimal(instruction.immediate);
    const auto define = [&](const string& text) {
      line("const " + declaration(instruction.result()) + " = " + text + ";");
    };
    switch (instruction.op) {
      case Op::EachElement: return repeat(instruction, &SourceEmitter::each_element);
      case Op::If: return branch(instruction, in[0]);
      case Op::Loop: return repeat(instruction, &SourceEmitter::loop);
      case Op::Spend: return;
      case Op::Check: return fail("!" + in[0], instruction.bailout().reason);
      case Op::Capture:
        return define(control(sizeof(Control), static_cast<size_t>(instruction.immediate)));
      case Op::Index: return define("index" + immediate);
      case Op::HasElement:
        return define(index_of(static_cast<size_t>(instruction.immediate)) + " < length" +
                      immediate);
      case Op::Across:
        line("if (across == 0 && status == 0) " + control(offsetof(Control, across)) + " = " +
             in[0] + ";");
        return fail(in[0] + " != across", BailoutReason::RaggedRows);
      case Op::Fetch: return define(fetch(instruction));
      case Op::Put: return put(instruction, in[1]);
      case Op::Sum:
        if (output_.tag == DeviceOutput::Tag::Real) return line("sum0 += " + in[0] + ";");
        return line("sum" + immediate + " = wrapping_add(sum" + immediate + ", " + in[0] + ");");
      case Op::Const: constants_[instruction.result()] = instruction.immediate; [[fallthrough]];
      default: return define(expression(code_, instruction, in));
    }
  }

  // The values that a loop carries are variables around it.
  void repeat(const Instruction& owner, void (SourceEmitter::*emit_loop)(const Instruction&)) {
    assign(owner.parameters, owner.operands, true);
    (this->*emit_loop)(owner);
    assign(owner.results, owner.parameters, true);
  }

  // One next value may be another's parameter, so they all go through temporaries, which borrow the
  // names of the loop's results.
  void iteration(const Instruction& owner) {
    body(owner.regions.back());
    assign(owner.results, owner.next(), true);
    assign(owner.parameters, owner.results, false);
  }

  void assign(const ir::Values& targets, const ir::Values& values, bool declares) {
    for (size_t i = 0; i < targets.size(); ++i)
      line((declares ? declaration(targets[i]) : name(targets[i])) + " = " + name(values[i]) + ";");
  }

  void each_element(const Instruction& owner) {
    const bool loops = contains(owner.regions[0], Op::Loop);
    const string head = loops ? "for (i64 at = THREAD; at < count && status == 0; at += THREADS) "
                              : "UNROLL for (i64 at = THREAD; at < count; at += THREADS) ";
    block(head, [&] {
      line("const i64 index2 = first + at;");
      line(plan_.has_second_axis
               ? "const i64 index0 = across > 0 ? whole_quotient(index2, across) : 0;"
               : "const i64 index0 = index2;");
      line("const i64 index1 = index2 - index0 * across;");
      if (output_.is_for_each_element())
        line("GLOBAL u8* const own = output + at * " + to_string(output_.bytes) + ";");
      iteration(owner);
    });
  }

  void branch(const Instruction& instruction, const string& test) {
    for (const Value result : instruction.results) line(declaration(result) + ";");
    for (size_t side = 0; side < instruction.regions.size(); ++side) {
      const Region& arm = instruction.regions[side];
      block(side == 0 ? "if (" + test + ") " : "else ", [&] {
        body(arm);
        assign(instruction.results, arm.outputs, false);
      });
    }
  }

  void loop(const Instruction& instruction) {
    const Region& test = instruction.regions[0];
    const size_t cost = count_instructions(test) + count_instructions(instruction.regions[1]) + 1;
    block("for (;;) ", [&] {
      body(test);
      line("if (!" + name(test.outputs[0]) + " || status != 0) break;");
      line("fuel -= " + to_string(cost) + ";");
      fail("fuel < 0", BailoutReason::Overdue);
      iteration(instruction);
    });
  }

  // What follows the first failure may fail only because of it.
  void fail(const string& test, BailoutReason reason) {
    line("status = status == 0 && (" + test + ") ? " + to_string(Bailout{reason}.status()) +
         " : status;");
  }

  [[nodiscard]] string index_of(size_t source) const {
    return "index" + to_string(plan_.sources.at(source).axis);
  }

  [[nodiscard]] int64_t constant(const Instruction& instruction, size_t operand) const {
    return static_cast<int64_t>(constants_.at(instruction.operands[operand]));
  }

  [[nodiscard]] string fetch(const Instruction& instruction) const {
    const int64_t source = constant(instruction, 0);
    const int64_t offset = constant(instruction, 1);
    const int64_t stride = stride_of(plan_.sources.at(source), signature_);
    return load("source" + to_string(source) + " + (origin" + to_string(source) + " + " +
                    index_of(source) + " * " + to_string(stride) + " + " + to_string(offset) + ")",
                std::gcd(stride, offset), ir::Format::of_code(instruction.immediate));
  }

  void put(const Instruction& instruction, const string& word) {
    const int64_t offset = constant(instruction, 0);
    line(store("own + " + to_string(offset), std::gcd(output_.bytes, offset),
               ir::Format::of_code(instruction.immediate), word) +
         ";");
  }

  static string name(Value value) { return "v" + to_string(value.id); }
  [[nodiscard]] string declaration(Value value) const {
    return string(type_name(code_.type_of(value))) + " " + name(value);
  }
  void line(const string& text) { text_ += string(2 * depth_, ' ') + text + "\n"; }

  const DevicePlan& plan_;
  const DeviceSignature& signature_;
  const ir::Function& code_;
  const DeviceOutput& output_;
  std::map<Value, Wide> constants_;
  string text_;
  size_t depth_ = 0;
};

}  // namespace

int64_t stride_of(const DevicePlan::Source& source, const DeviceSignature& signature) {
  const InputType& type = signature.inputs.at(source.input);
  switch (type.tag) {
    case InputType::Tag::List: return type.record.bytes();
    case InputType::Tag::Array: return ir::Format::of_element(type.element).size / 8;
    default: return source.bytes;
  }
}

string emit_source(const DevicePlan& plan, const DeviceSignature& signature,
                   const DeviceKernelCode& kernel) {
  return SourceEmitter(plan, signature, kernel).emit();
}

}  // namespace pelemay::gpu
