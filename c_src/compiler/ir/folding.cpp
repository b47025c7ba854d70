// Constant folding works on typed values. Floats fold only where IEEE 754 fixes the result, and
// have no identities: x + 0.0 and x * 0.0 depend on the sign of x.
#include <cmath>

#include "compiler/ir/builder.hpp"

namespace pelemay::ir {
namespace {

using Folded = std::optional<Value>;

Folded fold_exact_math(Builder& builder, MathFn fn, double a) {
  switch (fn) {
    case MathFn::Floor: return builder.real(std::floor(a));
    case MathFn::Ceil: return builder.real(std::ceil(a));
    case MathFn::Trunc: return builder.real(std::trunc(a));
    case MathFn::Round: return builder.real(std::round(a));
    case MathFn::Sqrt: return builder.real(std::sqrt(a));
    default: return std::nullopt;
  }
}

Folded fold_floats(Builder& builder, Op op, Type type, double a, double b, Wide immediate) {
  switch (op) {
    case Op::Add: return builder.real(a + b);
    case Op::Sub: return builder.real(a - b);
    case Op::Mul: return builder.real(a * b);
    case Op::Div: return builder.real(a / b);
    case Op::Neg: return builder.real(-a);
    case Op::Abs: return builder.real(std::fabs(a));
    case Op::Math: return fold_exact_math(builder, static_cast<MathFn>(immediate), a);
    case Op::Less: return builder.truth(a < b);
    case Op::LessEqual: return builder.truth(a <= b);
    case Op::Equal: return builder.truth(a == b);
    case Op::IsFinite:
      return immediate == 0 ? Folded(builder.truth(std::isfinite(a))) : std::nullopt;
    case Op::Bitcast: return builder.constant(type, to_immediate(a));
    case Op::Convert:
      if (std::fabs(a) < 0x1p62) return builder.constant(type, static_cast<int64_t>(a));
      return std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<Wide> integer_result(Op op, Wide a, Wide b) {
  Wide result = 0;
  const auto unless = [&result](bool overflow) {
    return overflow ? std::nullopt : std::optional(result);
  };
  const bool divisible = b != 0 && a != kWideMin;
  const bool shiftable = b >= 0 && b < 127;
  switch (op) {
    case Op::Add: return unless(__builtin_add_overflow(a, b, &result));
    case Op::Sub: return unless(__builtin_sub_overflow(a, b, &result));
    case Op::Mul: return unless(__builtin_mul_overflow(a, b, &result));
    case Op::Neg: return integer_result(Op::Sub, 0, a);
    case Op::Abs: return a < 0 ? integer_result(Op::Sub, 0, a) : a;
    case Op::Quot: return divisible ? std::optional(a / b) : std::nullopt;
    case Op::Rem: return divisible ? std::optional(a % b) : std::nullopt;
    case Op::Shl:
      return shiftable ? integer_result(Op::Mul, a, power_of_two(static_cast<int>(b)))
                       : std::nullopt;
    case Op::Shr: return shiftable ? std::optional(a >> static_cast<int>(b)) : std::nullopt;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Not: return a ^ 1;
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Equal: return a == b;
    case Op::Filter:
    case Op::Convert: return a;
    default: return std::nullopt;
  }
}

Folded fold_integers(Builder& builder, Op op, Type type, Wide a, Wide b) {
  if (op == Op::Bitcast) return builder.constant(type, a);
  if (op == Op::Wrap) return builder.constant(type, static_cast<int64_t>(a));
  const auto result = integer_result(op, a, b);
  if (!result) return std::nullopt;
  const auto word = static_cast<int64_t>(*result);
  if (type != Type::F64 && type != Type::I64) return builder.constant(type, *result);
  if (word != *result) return std::nullopt;
  return type == Type::F64 ? builder.real(static_cast<double>(word)) : builder.constant(type, word);
}

// `known` is the constant operand of a commutative operation, and `other` the other one.
Folded fold_identity(Builder& builder, Op op, Type type, Wide known, Value other) {
  if (type == Type::Bool && op == Op::And) return known != 0 ? other : builder.truth(false);
  if (type == Type::Bool && op == Op::Or) return known != 0 ? builder.truth(true) : other;
  if (type == Type::Bool && op == Op::Xor) return known != 0 ? builder.negated(other) : other;
  if (type != Type::F64 && op == Op::Add && known == 0) return other;
  if (type != Type::F64 && op == Op::Mul && known == 1) return other;
  return std::nullopt;
}

Folded fold_select(Builder& builder, Type type, Value test, Value a, Value b) {
  if (const auto known = builder.constant_of(test)) return *known != 0 ? a : b;
  if (a == b) return a;
  if (type != Type::Bool) return std::nullopt;
  if (const auto known = builder.constant_of(a)) {
    return *known != 0 ? builder.either(test, b) : builder.both(builder.negated(test), b);
  }
  if (const auto known = builder.constant_of(b)) {
    return *known != 0 ? builder.either(builder.negated(test), a) : builder.both(test, a);
  }
  return std::nullopt;
}

}  // namespace

Folded fold(Builder& builder, Op op, Type type, const Values& operands, Wide immediate) {
  if (op == Op::Select) return fold_select(builder, type, operands[0], operands[1], operands[2]);
  if (!info(op).is_pure()) return std::nullopt;
  if (operands.empty() || operands.size() > 2 || type == Type::Term) return std::nullopt;

  if (op == Op::Convert && immediate != 0) return std::nullopt;

  const auto a = builder.constant_of(operands.front());
  const auto b = builder.constant_of(operands.back());
  if (a && b) {
    return builder.type_of(operands[0]) == Type::F64
               ? fold_floats(builder, op, type, to_double(*a), to_double(*b), immediate)
               : fold_integers(builder, op, type, *a, *b);
  }
  if (a) return fold_identity(builder, op, type, *a, operands.back());
  if (b) return fold_identity(builder, op, type, *b, operands.front());
  return std::nullopt;
}

}  // namespace pelemay::ir
