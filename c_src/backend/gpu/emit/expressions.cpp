#include "backend/gpu/emit/expressions.hpp"

#include "support/errors.hpp"

namespace pelemay::gpu {
namespace {

using ir::Op;
using ir::Type;
using std::string;
using Operands = std::vector<string>;

string call(std::string_view function, const Operands& operands) {
  string text = string(function) + "(";
  for (size_t i = 0; i < operands.size(); ++i) text += (i > 0 ? ", " : "") + operands[i];
  return text + ")";
}

string infix(const char* symbol, const Operands& in) { return in[0] + " " + symbol + " " + in[1]; }

// A float is written as its bits, so that no compiler rounds it.
string constant(Type type, Wide value) {
  if (type == Type::Bool) return value != 0 ? "true" : "false";
  const string word = "(i64)" + std::to_string(static_cast<uint64_t>(value)) + "UL";
  return type == Type::F64 ? call("real_of_bits", {word}) : word;
}

string on_floats(Op op, const Operands& in) {
  switch (op) {
    case Op::Add: return infix("+", in);
    case Op::Sub: return infix("-", in);
    case Op::Mul: return infix("*", in);
    case Op::Div: return infix("/", in);
    case Op::Neg: return "-" + in[0];
    case Op::Abs: return call("fabs", in);
    case Op::Fma:
    case Op::ExactMulAdd: return call("fma", in);
    case Op::CopySign: return call("copysign", in);
    default: throw InternalError("no float expression for " + string(info(op).name));
  }
}

string on_integers(Op op, const Operands& in) {
  switch (op) {
    case Op::Add: return call("wrapping_add", in);
    case Op::Sub: return call("wrapping_sub", in);
    case Op::Mul: return call("wrapping_mul", in);
    case Op::Quot: return call("whole_quotient", in);
    case Op::Rem: return call("whole_remainder", in);
    case Op::Abs: return call("wrapping_abs", in);
    case Op::And: return infix("&", in);
    case Op::Or: return infix("|", in);
    case Op::Xor: return infix("^", in);
    case Op::Not: return "!" + in[0];
    case Op::Shl: return call("shift_left", in);
    case Op::Shr: return call("shift_right", in);
    case Op::MayOverflow: return call("product_overflows", in);
    default: throw InternalError("no integer expression for " + string(info(op).name));
  }
}

bool is_one_access(int64_t alignment, int bytes) {
  return std::has_single_bit(static_cast<unsigned>(bytes)) && alignment % bytes == 0;
}

}  // namespace

std::string_view type_name(Type type) {
  switch (type) {
    case Type::Bool: return "bool";
    case Type::F64: return "double";
    case Type::I64: return "i64";
    default: throw InternalError("a value reached a device with no representation");
  }
}

string expression(const ir::Function& function, const ir::Instruction& instruction,
                  const Operands& in) {
  const Type type = function.type_of(instruction.result());
  const string size = instruction.immediate == 0 ? "64" : to_decimal(instruction.immediate);
  switch (instruction.op) {
    case Op::Const: return constant(type, instruction.immediate);
    case Op::Select: return in[0] + " ? " + in[1] + " : " + in[2];
    case Op::Less: return infix("<", in);
    case Op::LessEqual: return infix("<=", in);
    case Op::Equal: return infix("==", in);
    case Op::Convert:
    case Op::ConvertSmall:
      return type == Type::F64 ? "(double)" + in[0] : call("whole_of_real", in);
    case Op::Bitcast: return call(type == Type::F64 ? "real_of_bits" : "bits_of_real", in);
    case Op::FloatOfBits: return call("real_of_bits" + size, in);
    case Op::BitsOfFloat: return call("bits" + size + "_of_real", in);
    case Op::IsFinite: return call("is_finite" + size, in);
    case Op::IsNotMinusZero: return call("bits_of_real", in) + " != shift_left(1, 63)";
    case Op::Math: return call(name_of(instruction.math()), in);
    default:
      return type == Type::F64 ? on_floats(instruction.op, in) : on_integers(instruction.op, in);
  }
}

string load(const string& place, int64_t alignment, ir::Format format) {
  const int bytes = format.size / 8;
  const string count = std::to_string(bytes);
  string word = is_one_access(alignment, bytes)
                    ? "(i64)*(GLOBAL const u" + std::to_string(format.size) + "*)(" + place + ")"
                    : call("load_bytes", {place, count});
  if (!format.little && bytes > 1) word = call("reversed", {word, count});
  return format.is_signed && format.size < 64 ? call("with_sign", {word, count}) : word;
}

string store(const string& place, int64_t alignment, ir::Format format, string word) {
  const int bytes = format.size / 8;
  const string count = std::to_string(bytes);
  if (!format.little && bytes > 1) word = call("reversed", {word, count});
  if (!is_one_access(alignment, bytes)) return call("store_bytes", {place, count, word});
  const string type = "u" + std::to_string(format.size);
  return "*(GLOBAL " + type + "*)(" + place + ") = (" + type + ")" + word;
}

}  // namespace pelemay::gpu
