#include "backend/llvm/operations.hpp"

#include <limits>

#include "compiler/ir/formats.hpp"

namespace pelemay::cpu {
namespace {

using ir::Op;
using ir::Type;

Ref call_each_lane(const LlvmBuilder& out, std::string_view name, const Refs& operands, Ref mask) {
  Refs slots;
  for (Ref operand : operands) slots.push_back(out.variable(operand));
  LLVMTypeRef element = out.scalar(Type::F64);
  Ref pending = out.variable(LLVMBuildZExt(out, out.bits(mask), out.scalar(Type::I64), ""));

  out.while_do([&] { return LLVMBuildIsNotNull(out, out.get(pending), ""); },
               [&] {
                 Ref bits = out.get(pending);
                 Ref lane = out.intrinsic("cttz", {bits, out.scalar_constant(Type::Bool, 1)});
                 Refs arguments;
                 for (Ref slot : slots) {
                   arguments.push_back(out.load(element, out.at(element, slot, lane)));
                 }
                 out.store(out.library_call(name, arguments), out.at(element, slots[0], lane));
                 out.store(LLVMBuildAnd(out, bits, LLVMBuildSub(out, bits, out.word(1), ""), ""),
                           pending);
               });
  return out.get(slots[0]);
}

// Adding 1.5 * 2^52 leaves a small whole number in a double's low bits. Before AVX-512, x86 has
// no vector instruction for these conversions.
Ref convert_small(const LlvmBuilder& out, Ref value, Type to) {
  Ref offset = out.real(0x1.8p52);
  Ref offset_bits = LLVMBuildBitCast(out, offset, out.type(Type::I64), "");
  if (to == Type::F64) {
    Ref bits = LLVMBuildAdd(out, value, offset_bits, "");
    return LLVMBuildFSub(out, LLVMBuildBitCast(out, bits, out.type(to), ""), offset, "");
  }
  Ref sum = LLVMBuildFAdd(out, value, offset, "");
  return LLVMBuildSub(out, LLVMBuildBitCast(out, sum, out.type(to), ""), offset_bits, "");
}

Ref resized(const LlvmBuilder& out, Ref integer, unsigned bits) {
  return LLVMBuildIntCast2(out, integer, out.widen(out.integer_type(bits)), 1, "");
}

Ref rounded(const LlvmBuilder& out, Ref real, unsigned bits) {
  return LLVMBuildFPCast(out, real, out.widen(out.float_type(bits)), "");
}

// This converts by way of `bits`, since more vector units convert 32-bit integers than 64-bit ones.
Ref convert_narrow(const LlvmBuilder& out, Ref value, Type to, unsigned bits) {
  if (to == Type::F64) return LLVMBuildSIToFP(out, resized(out, value, bits), out.type(to), "");
  return resized(
      out,
      LLVMBuildFreeze(out, LLVMBuildFPToSI(out, value, out.widen(out.integer_type(bits)), ""), ""),
      64);
}

Ref is_finite(const LlvmBuilder& out, Ref real) {
  Ref infinity =
      out.spread(LLVMConstReal(out.scalar(Type::F64), std::numeric_limits<double>::infinity()));
  return out.compare(LLVMRealOLT, out.intrinsic("fabs", {real}),
                     LLVMBuildFPCast(out, infinity, LLVMTypeOf(real), ""));
}

// Converting from 128 bits is a slow call, and most such numbers fit a word.
Ref wide_to_float(const LlvmBuilder& out, Ref value) {
  Ref word = resized(out, value, 64);
  const auto from = [&](Ref integer) {
    return [&, integer] { return Refs{LLVMBuildSIToFP(out, integer, out.type(Type::F64), "")}; };
  };
  return out.choose(out.compare(LLVMIntEQ, resized(out, word, 128), value), from(word),
                    from(value))[0];
}

// This converts each half by itself, which is exact. LLVM's own way is a slow call, which it also
// makes where a branch should have skipped it.
Ref float_to_wide(const LlvmBuilder& out, Ref value) {
  const auto half = [&](Ref real) {
    Ref word = LLVMBuildFreeze(out, LLVMBuildFPToUI(out, real, out.type(Type::I64), ""), "");
    return LLVMBuildZExt(out, word, out.type(Type::I128), "");
  };
  Ref size = out.intrinsic("fabs", {value});
  Ref high = out.intrinsic("trunc", {LLVMBuildFMul(out, size, out.real(0x1p-64), "")});
  Ref low = LLVMBuildFSub(out, size, LLVMBuildFMul(out, high, out.real(0x1p64), ""), "");
  Ref whole = LLVMBuildOr(
      out, LLVMBuildShl(out, half(high), out.scalar_constant(Type::I128, 64), ""), half(low), "");
  return out.select(out.compare(LLVMRealOLT, value, out.real(0)), LLVMBuildNeg(out, whole, ""),
                    whole);
}

Ref convert(const LlvmBuilder& out, Ref value, Type from, Type to) {
  if (from == Type::I128 && to == Type::F64) return wide_to_float(out, value);
  if (from == Type::F64 && to == Type::I128) return float_to_wide(out, value);
  if (to == Type::F64) return LLVMBuildSIToFP(out, value, out.type(to), "");
  if (from != Type::F64) return LLVMBuildIntCast2(out, value, out.type(to), 1, "");
  // A lane that is out of range has failed its check, and must not poison the others.
  return LLVMBuildFreeze(out, LLVMBuildFPToSI(out, value, out.type(to), ""), "");
}

Ref integer_abs(const LlvmBuilder& out, Ref value) {
  return out.intrinsic("abs", {value, out.scalar_constant(Type::Bool, 0)});
}

// LLVM does not vectorise its overflow intrinsic, so vectors estimate the product in doubles.
// For 128 bits, the signed one may call a helper that libgcc lacks.
Ref may_overflow(const LlvmBuilder& out, const Refs& in) {
  if (LLVMTypeOf(in[0]) == out.scalar(Type::I128)) {
    Ref product =
        out.intrinsic("umul.with.overflow", {integer_abs(out, in[0]), integer_abs(out, in[1])});
    Ref is_large = out.compare(LLVMIntSLT, LLVMBuildExtractValue(out, product, 0, ""),
                               out.scalar_constant(Type::I128, 0));
    return LLVMBuildOr(out, LLVMBuildExtractValue(out, product, 1, ""), is_large, "");
  }
  if (out.count() == 1)
    return LLVMBuildExtractValue(out, out.intrinsic("smul.with.overflow", in), 1, "");
  const auto size = [&](Ref value) {
    return LLVMBuildUIToFP(out, integer_abs(out, value), out.type(Type::F64), "");
  };
  Ref estimate = LLVMBuildFMul(out, size(in[0]), size(in[1]), "");
  return out.compare(LLVMRealOGT, estimate, out.real(0x1p63 - 0x1p15));
}

Ref on_floats(const LlvmBuilder& out, Op op, const Refs& in) {
  switch (op) {
    case Op::Add: return LLVMBuildFAdd(out, in[0], in[1], "");
    case Op::Sub: return LLVMBuildFSub(out, in[0], in[1], "");
    case Op::Mul: return LLVMBuildFMul(out, in[0], in[1], "");
    case Op::Div: return LLVMBuildFDiv(out, in[0], in[1], "");
    case Op::Neg: return LLVMBuildFNeg(out, in[0], "");
    case Op::Abs: return out.intrinsic("fabs", in);
    case Op::Fma: return out.intrinsic("fma", in);
    case Op::ExactMulAdd: return out.intrinsic("fmuladd", in);
    case Op::CopySign: return out.intrinsic("copysign", in);
    case Op::Less: return out.compare(LLVMRealOLT, in[0], in[1]);
    case Op::LessEqual: return out.compare(LLVMRealOLE, in[0], in[1]);
    case Op::Equal: return out.compare(LLVMRealOEQ, in[0], in[1]);
    default: throw InternalError("no float instruction for " + std::string(info(op).name));
  }
}

Ref on_integers(const LlvmBuilder& out, Op op, const Refs& in) {
  switch (op) {
    case Op::Add: return LLVMBuildAdd(out, in[0], in[1], "");
    case Op::Sub: return LLVMBuildSub(out, in[0], in[1], "");
    case Op::Mul: return LLVMBuildMul(out, in[0], in[1], "");
    case Op::Quot: return LLVMBuildSDiv(out, in[0], in[1], "");
    case Op::Rem: return LLVMBuildSRem(out, in[0], in[1], "");
    case Op::Abs: return integer_abs(out, in[0]);
    case Op::And: return LLVMBuildAnd(out, in[0], in[1], "");
    case Op::Or: return LLVMBuildOr(out, in[0], in[1], "");
    case Op::Xor: return LLVMBuildXor(out, in[0], in[1], "");
    case Op::Not: return LLVMBuildNot(out, in[0], "");
    case Op::Shl: return LLVMBuildShl(out, in[0], in[1], "");
    case Op::Shr: return LLVMBuildAShr(out, in[0], in[1], "");
    case Op::Less: return out.compare(LLVMIntSLT, in[0], in[1]);
    case Op::LessEqual: return out.compare(LLVMIntSLE, in[0], in[1]);
    case Op::Equal: return out.compare(LLVMIntEQ, in[0], in[1]);
    case Op::MayOverflow: return may_overflow(out, in);
    default: throw InternalError("no integer instruction for " + std::string(info(op).name));
  }
}

}  // namespace

Ref in_any_order(Ref sum) {
  if (LLVMIsAInstruction(sum) != nullptr) LLVMSetFastMathFlags(sum, LLVMFastMathAllowReassoc);
  return sum;
}

void mark(Ref instruction, std::string_view property) {
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(instruction));
  LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(context, property.data(), property.size()),
                  LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, nullptr, 0)));
}

Ref emit_operation(const LlvmBuilder& out, const ir::Instruction& instruction, Type from, Type to,
                   const Refs& operands, Ref mask) {
  const auto immediate = static_cast<unsigned>(instruction.immediate);
  switch (instruction.op) {
    case Op::Select: {
      Ref chosen = out.select(operands[0], operands[1], operands[2]);
      if (instruction.has(ir::kUnpredictable) && LLVMIsASelectInst(chosen) != nullptr)
        mark(chosen, "unpredictable");
      return chosen;
    }
    case Op::Convert:
      return immediate == 0
                 ? convert(out, operands[0], from, to)
                 : convert_narrow(out, operands[0], to, ir::Format::of_code(immediate).size);
    case Op::IsFinite:
      return is_finite(out, rounded(out, operands[0], immediate == 0 ? 64 : immediate));
    case Op::FloatOfBits:
      return rounded(out,
                     LLVMBuildBitCast(out, resized(out, operands[0], immediate),
                                      out.widen(out.float_type(immediate)), ""),
                     64);
    case Op::BitsOfFloat:
      return resized(out,
                     LLVMBuildBitCast(out, rounded(out, operands[0], immediate),
                                      out.widen(out.integer_type(immediate)), ""),
                     64);
    case Op::IsNotMinusZero:
      return out.compare(LLVMIntNE, LLVMBuildBitCast(out, operands[0], out.type(Type::I64), ""),
                         out.spread(out.word(INT64_MIN)));
    case Op::AddOverflows:
    case Op::SubOverflows: {
      const bool adds = instruction.op == Op::AddOverflows;
      Ref flag = LLVMBuildExtractValue(
          out, out.intrinsic(adds ? "sadd.with.overflow" : "ssub.with.overflow", operands), 1, "");
      return out.compare(LLVMIntNE, flag, LLVMConstNull(LLVMTypeOf(flag)));
    }
    case Op::Filter: return operands[0];
    case Op::IsAligned:
      return LLVMBuildIsNull(out, LLVMBuildAnd(out, operands[0], out.word(7), ""), "");
    case Op::HasRoom:
      return out.compare(
          LLVMIntSLE,
          LLVMBuildAdd(out, operands[0], out.word(static_cast<int64_t>(instruction.immediate)), ""),
          operands[1]);
    case Op::ConvertSmall: return convert_small(out, operands[0], to);
    case Op::Bitcast: return LLVMBuildBitCast(out, operands[0], out.type(to), "");
    case Op::Math:
      return instruction.calls_library()
                 ? call_each_lane(out, name_of(instruction.math()), operands, mask)
                 : out.intrinsic(name_of(instruction.math()), operands);
    default:
      if (from == Type::F64) {
        Ref result = on_floats(out, instruction.op, operands);
        return instruction.has(ir::kReassociates) ? in_any_order(result) : result;
      }
      if (immediate == 0) return on_integers(out, instruction.op, operands);
  }
  Refs narrow;
  for (Ref operand : operands) narrow.push_back(resized(out, operand, immediate));
  Ref result = on_integers(out, instruction.op, narrow);
  return to == Type::Bool ? result : resized(out, result, 64);
}

Ref emit_contains(const LlvmBuilder& out, Ref table, Ref words, Ref mask) {
  LLVMTypeRef word = out.scalar(Type::I64);
  Ref length = out.load(word, table);
  Ref tried = out.variable(out.word(0));
  Ref missing = out.variable(mask);
  const auto more = [&] {
    Ref left = LLVMBuildICmp(out, LLVMIntSLT, out.get(tried), length, "");
    return LLVMBuildAnd(out, left, out.any(out.get(missing)), "");
  };
  out.while_do(more, [&] {
    Ref next = LLVMBuildAdd(out, out.get(tried), out.word(1), "");
    Ref entry = out.spread(out.load(word, out.at(word, table, next)));
    Ref differs = out.compare(LLVMIntNE, words, entry);
    out.store(LLVMBuildAnd(out, out.get(missing), differs, ""), missing);
    out.store(next, tried);
  });
  return LLVMBuildNot(out, out.get(missing), "");
}

}  // namespace pelemay::cpu
