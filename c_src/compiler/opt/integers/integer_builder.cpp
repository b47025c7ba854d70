#include "compiler/opt/integers/integer_builder.hpp"

#include <algorithm>
#include <cmath>

namespace pelemay {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// This is just under 2^51, which is the bound for ConvertSmall, for `float_quotient`, and for a
// block's sum.
constexpr Wide kFloatLimit = power_of_two(51) - 16;
static_assert(kFloatLimit * PELEMAY_MAX_BLOCK <= kWordRange.high);

int bits_of(Type type) { return type == Type::I128 ? 128 : 64; }
Wide lowest_of(Type type) { return type == Type::I128 ? kWideMin : kWordRange.low; }

bool is_power_of_two(Range range) {
  return range.is_single() && range.low > 0 && (range.low & (range.low - 1)) == 0;
}

// An I128 can hold the very edge, but a range that reaches it may also go beyond.
bool fits(Range range, Type type) {
  return range.within(type == Type::I128 ? Range{kWideMin + 1, kWideMax - 1}
                                         : IntegerBuilder::limit(type));
}

}  // namespace

Range IntegerBuilder::limit(Type type) {
  if (type == Type::F64) return {-kFloatLimit, kFloatLimit};
  return type == Type::I64 ? kWordRange : kAnyRange;
}

Integer IntegerBuilder::from_input(Value word) const {
  return {width_ == Width::Narrow ? Range::signed_bits(kNarrowInputBits) : kWordRange, word};
}

Integer IntegerBuilder::from_word(Value word, ir::Format format) {
  const Range range = {format.lowest(), format.highest()};
  if (fits(range, Type::I64)) return {range, word};
  const Integer all = from_halves(like(word, 0), word);
  return {clamp(range, all.range), all.value};
}

Integer IntegerBuilder::from_halves(Value high, Value low) {
  if (width_ != Width::Double) {
    fits_if(out_.apply(Op::Equal, {high, out_.apply(Op::Shr, {low, like(low, 63)})}));
    return {kWordRange, low};
  }
  const Value top = out_.make(Op::Convert, Type::I128, {high});
  const Value bottom =
      out_.apply(Op::And, {out_.make(Op::Convert, Type::I128, {low}), like(top, UINT64_MAX)});
  return {kAnyRange, out_.apply(Op::Or, {out_.apply(Op::Shl, {top, like(top, 64)}), bottom})};
}

Value IntegerBuilder::wrapped(const Integer& a) {
  if (a.range.is_single()) return out_.constant(Type::I64, static_cast<int64_t>(a.range.low));
  return out_.type_of(a.value) == Type::I128 ? out_.make(Op::Convert, Type::I64, {a.value})
                                             : as(Type::I64, a);
}

// This gives the bits of the narrowest lane that holds the ranges, or 0 for a whole word.
int IntegerBuilder::lane_bits(std::initializer_list<Range> ranges) const {
  for (const int bits : {16, 32}) {
    const auto is_within = [bits](Range range) {
      return range.within(Range::signed_bits(bits - 1));
    };
    if (in_vector && std::ranges::all_of(ranges, is_within)) return bits;
  }
  return 0;
}

Integer IntegerBuilder::from_float(Value whole, Value uncut) {
  const Value size = out_.apply(Op::Abs, {width_ == Width::Narrow ? whole : uncut});
  if (in_vector) {
    constexpr int kBits = 30;  // leaves room for a sum
    fits_if(out_.apply(Op::Less, {size, out_.real(power_of_two(kBits))}));
    return {Range::signed_bits(kBits),
            out_.make(Op::Convert, Type::I64, {uncut}, ir::Format{32, true}.code())};
  }
  if (width_ == Width::Narrow) {
    fits_if(out_.apply(Op::LessEqual, {size, out_.real(static_cast<double>(kFloatLimit))}));
    return {limit(Type::F64), whole};
  }
  const bool word = width_ == Width::Word;
  fits_if(out_.apply(Op::Less, {size, out_.real(word ? 0x1p63 : 0x1p126)}));
  const auto as_word = [&] { return out_.make(Op::Convert, Type::I64, {uncut}); };
  if (word) return {kWordRange, as_word()};
  // A conversion to 128 bits takes longer than one to a word.
  return {Range::signed_bits(126),
          out_.branch(
              out_.apply(Op::Less, {size, out_.real(0x1p63)}),
              [&] { return ir::Values{out_.make(Op::Convert, Type::I128, {as_word()})}; },
              [&] { return ir::Values{out_.make(Op::Convert, Type::I128, {uncut})}; })[0]};
}

Value IntegerBuilder::as(Type type, const Integer& a) {
  const Range bounds = limit(type);
  if (a.range.is_single()) {
    fits_if(out_.truth(a.range.within(bounds)));
    const Wide value = clamp(a.range, bounds).low;
    return type == Type::F64 ? out_.real(static_cast<double>(value)) : out_.constant(type, value);
  }
  const Type from = out_.type_of(a.value);
  if (from == type) return a.value;
  if (a.range.low < bounds.low) {
    fits_if(out_.apply(Op::LessEqual, {like(a.value, bounds.low), a.value}));
  }
  if (a.range.high > bounds.high) {
    fits_if(out_.apply(Op::LessEqual, {a.value, like(a.value, bounds.high)}));
  }
  const bool small = from == Type::F64 || type == Type::F64;
  return out_.make(small ? Op::ConvertSmall : Op::Convert, type, {a.value});
}

// Past 64 bits the VM does not always pick the nearest float, so such an integer is handed back.
Value IntegerBuilder::to_float(const Integer& a) {
  if (is_float(a)) return a.range.holds(0) ? out_.apply(Op::Add, {a.value, out_.real(0)}) : a.value;
  const auto nearest = static_cast<double>(a.range.low);
  if (a.range.is_single() && fits(a.range, Type::I128) && std::fabs(nearest) < 0x1p127 &&
      static_cast<Wide>(nearest) == a.range.low)
    return out_.real(nearest);
  if (!a.range.is_single() && out_.type_of(a.value) == Type::I128) return wide_to_float(a);
  if (lane_bits({a.range}) != 0 && !a.range.is_single())
    return out_.make(Op::Convert, Type::F64, {as(Type::I64, a)}, ir::Format{32, true}.code());
  const Op op = fits(a.range, Type::F64) && !a.range.is_single() ? Op::ConvertSmall : Op::Convert;
  return out_.make(op, Type::F64, {as(Type::I64, a)});
}

// Each half is exact, so the sum rounds once.
Value IntegerBuilder::wide_to_float(const Integer& a) {
  const Range one_digit = {-power_of_two(64) + 1, power_of_two(64) - 1};
  fits_if(out_.both(compare(Op::LessEqual, constant(one_digit.low), a),
                    compare(Op::LessEqual, a, constant(one_digit.high))));
  const auto half = [&](Op op, Wide by) {
    return out_.make(
        Op::Convert, Type::F64,
        {out_.make(Op::Convert, Type::I64, {out_.apply(op, {a.value, like(a.value, by)})})});
  };
  return out_.apply(Op::Add, {out_.apply(Op::Mul, {half(Op::Shr, 32), out_.real(0x1p32)}),
                              half(Op::And, UINT32_MAX)});
}

bool IntegerBuilder::is_float(const Integer& a) const {
  return !a.range.is_single() && out_.type_of(a.value) == Type::F64;
}

Type IntegerBuilder::word_type(std::initializer_list<Range> ranges) const {
  const bool all_fit = std::ranges::all_of(ranges, [](Range r) { return fits(r, Type::I64); });
  return width_ == Width::Double && !all_fit ? Type::I128 : Type::I64;
}

Type IntegerBuilder::common_type(const Integer& a, const Integer& b) const {
  if ((is_float(a) || is_float(b)) && fits(hull(a.range, b.range), Type::F64)) return Type::F64;
  return word_type({a.range, b.range});
}

// Vector units multiply and divide doubles at full speed, and 64-bit integers slowly or not at all.
bool IntegerBuilder::prefers_floats(Op op, const Integer& a, const Integer& b, Range result) const {
  if (width_ != Width::Narrow) return false;
  const bool in_floats_already = is_float(a) || is_float(b);
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Abs: return in_floats_already;
    case Op::Mul: return in_floats_already || divides_ || !fits(result, Type::I64);
    case Op::Quot:
    case Op::Rem: return in_floats_already || !is_power_of_two(b.range);
    default: return false;
  }
}

Integer IntegerBuilder::arithmetic(Op op, const Integer& a, const Integer& b) {
  const bool square = op == Op::Mul && !a.range.is_single() && a.value == b.value;
  const Range result = square ? square_range(a.range) : result_range(op, a.range, b.range);
  if (result.is_single() && fits(result, Type::I128)) return {result, {}};
  return prefers_floats(op, a, b, result) ? in_floats(op, a, b, result)
                                          : in_words(op, a, b, result);
}

// A result within the limit was computed exactly, and a larger one rounds to beyond the limit.
Integer IntegerBuilder::in_floats(Op op, const Integer& a, const Integer& b, Range result) {
  const Value x = as(Type::F64, a);
  const Value y = as(Type::F64, b);
  const Range bounds = limit(Type::F64);
  if (op == Op::Quot) return {clamp(result, bounds), float_quotient(x, y)};
  if (op == Op::Rem) {
    return {clamp(result, bounds),
            out_.apply(Op::ExactMulAdd, {float_quotient(x, y), out_.apply(Op::Neg, {y}), x})};
  }
  const Value value = op == Op::Abs ? out_.apply(op, {x}) : out_.apply(op, {x, y});
  if (!fits(result, Type::F64)) {
    const Value size = result.is_natural() ? value : out_.apply(Op::Abs, {value});
    fits_if(out_.apply(Op::LessEqual, {size, out_.real(static_cast<double>(kFloatLimit))}));
  }
  return {clamp(result, bounds), value};
}

// x / y is further from the next whole number than rounding can move it. A divisor that does not
// change is inverted once for a block, and taken one step away from zero. The product is then
// never below x / y in size, and above it by under |x / y| * 2^-51, which is less than 1 / |y|.
Value IntegerBuilder::float_quotient(Value x, Value y) {
  if (!out_.is_invariant(y)) return out_.math(ir::MathFn::Trunc, {out_.apply(Op::Div, {x, y})});

  const Value bits = out_.make(Op::Bitcast, Type::I64, {out_.apply(Op::Div, {out_.real(1), y})});
  const Value reciprocal =
      out_.make(Op::Bitcast, Type::F64, {out_.apply(Op::Add, {bits, like(bits, 1)})});
  return out_.math(ir::MathFn::Trunc, {out_.apply(Op::Mul, {x, reciprocal})});
}

Integer IntegerBuilder::in_words(Op op, const Integer& a, const Integer& b, Range result) {
  const Type type = word_type({a.range, b.range, result});
  const Value x = as(type, a);
  const Value y = as(type, b);
  const int bits = type == Type::I64 ? lane_bits({a.range, b.range, result}) : 0;
  const bool shifts = op == Op::Shl || op == Op::Shr;
  const bool divides = op == Op::Quot || op == Op::Rem;
  if (bits != 0 && (!shifts || b.range.within({0, bits - 1})) && (!divides || b.range.low > 0))
    return {result, op == Op::Abs ? out_.apply(op, {x}, bits) : out_.apply(op, {x, y}, bits)};

  const Value value = word_operation(op, x, y);
  if (!fits(result, type)) fits_if(stays_in_word(op, x, y, value));
  return {clamp(result, limit(type)), value};
}

Value IntegerBuilder::word_operation(Op op, Value x, Value y) {
  const Type type = out_.type_of(x);
  const auto equals = [&](Value value, Wide number) {
    return out_.apply(Op::Equal, {value, like(value, number)});
  };
  if (op == Op::Abs) return out_.apply(op, {x});
  // A remainder by a constant is written with a quotient, so that it shares one that is beside it.
  if (const Wide by = out_.constant_of(y).value_or(0);
      op == Op::Rem && is_program && type == Type::I64 && by > 0 && !is_power_of_two({by, by}))
    return out_.apply(Op::Sub, {x, out_.apply(Op::Mul, {out_.apply(Op::Quot, {x, y}), y})});
  if (op == Op::Quot || op == Op::Rem) {
    // Dividing the lowest integer by 1 instead of -1 still gives the right remainder.
    const Value traps =
        out_.either(equals(y, 0), out_.both(equals(y, -1), equals(x, lowest_of(type))));
    y = out_.select(traps, like(y, 1), y);
  } else if (op == Op::Shl || op == Op::Shr) {
    const Value most = like(y, bits_of(type) - 1);
    y = out_.select(out_.apply(Op::Less, {most, y}), most, out_.apply(Op::And, {y, most}));
  }
  return out_.apply(op, {x, y});
}

Value IntegerBuilder::stays_in_word(Op op, Value x, Value y, Value result) {
  const Type type = out_.type_of(x);
  const auto differ = [this](Value a, Value b) { return out_.apply(Op::Xor, {a, b}); };
  const auto not_both_negative = [&](Value a, Value b) {
    return out_.apply(Op::LessEqual, {like(x, 0), out_.apply(Op::And, {a, b})});
  };
  if (const auto by = out_.constant_of(y);
      by && *by != lowest_of(type) && (op == Op::Add || op == Op::Sub)) {
    const Wide step = op == Op::Add ? *by : -*by;
    return step < 0 ? out_.apply(Op::LessEqual, {like(x, lowest_of(type) - step), x})
                    : out_.apply(Op::LessEqual, {x, like(x, limit(type).high - step)});
  }
  if (is_program && !in_vector && (op == Op::Add || op == Op::Sub))
    return out_.negated(out_.apply(op == Op::Add ? Op::AddOverflows : Op::SubOverflows, {x, y}));
  switch (op) {
    case Op::Add: return not_both_negative(differ(x, result), differ(y, result));
    case Op::Sub: return not_both_negative(differ(x, y), differ(x, result));
    case Op::Mul: return out_.negated(out_.apply(Op::MayOverflow, {x, y}));
    case Op::Abs:
    case Op::Quot: return out_.apply(Op::Less, {like(x, lowest_of(type)), x});
    case Op::Shl:
      return out_.both(out_.apply(Op::Less, {y, like(y, bits_of(type))}),
                       out_.apply(Op::Equal, {word_operation(Op::Shr, result, y), x}));
    default: return out_.truth(true);
  }
}

Value IntegerBuilder::compare(Op op, const Integer& a, const Integer& b) {
  const Range left = a.range;
  const Range right = b.range;
  if (left.high < right.low) return out_.truth(op != Op::Equal);
  if (left.low > right.high) return out_.truth(false);
  if (op == Op::LessEqual && left.high == right.low) return out_.truth(true);
  if (op == Op::Less && left.low == right.high) return out_.truth(false);
  const Type type = common_type(a, b);
  const Value x = as(type, a);
  return out_.apply(op, {x, as(type, b)}, type == Type::I64 ? lane_bits({left, right}) : 0);
}

// Limbs of 32 bits leave each 64-bit total room for a whole block.
void IntegerBuilder::add_to_sum(const Integer& a) {
  Integer rest = a;
  int limb = 0;
  for (; !fits(rest.range, Type::F64); ++limb) {
    const Integer low = arithmetic(Op::And, rest, constant(power_of_two(PELEMAY_LIMB_BITS) - 1));
    out_.effect(Op::Sum, {as(Type::I64, low)}, limb);
    rest = arithmetic(Op::Shr, rest, constant(PELEMAY_LIMB_BITS));
  }
  out_.effect(Op::Sum, {as(Type::I64, rest)}, limb);
}

}  // namespace pelemay
