// Elixir's arithmetic and comparisons on values of any mix of kinds.
#pragma once

#include "compiler/specialise/parts.hpp"
#include "compiler/specialise/vm_facts.hpp"

namespace pelemay {

class Arithmetic {
 public:
  using Value = ir::Value;

  Arithmetic(PartsBuilder& out, const VmFacts& vm) : out_(out), vm_(vm) {}

  Parts add_sub_mul(ir::Op op, const Parts& a, const Parts& b);
  void check_added_zero(const Parts& real, const Parts& zero, bool is_product);
  Parts divide(const Parts& a, const Parts& b);
  // Quot, Rem, the bitwise operations and the shifts.
  Parts on_integers(ir::Op op, const Parts& a, const Parts& b);
  // `how` is the immediate that demanded_bits gave it.
  Parts wrapping(ir::Op op, const Parts& a, const Parts& b, ir::Attributes demand);
  // Neg, Abs and Plus.
  Parts change_sign(ir::Op op, const Parts& a);
  Parts math(ir::MathFn fn, const std::vector<Parts>& arguments);
  Parts to_float(const Parts& a);
  Parts to_integer(const Parts& a);

  // In round_decimal.cpp.
  Parts round_decimal(ir::MathFn direction, const Parts& a, const Parts& places);

  // In comparison.cpp. Each gives a Bool.
  Value compare(ir::Op op, const Parts& a, const Parts& b);
  Value same(const Parts& a, const Parts& b);
  Value in_range(const Parts& a, Value first, Value last, Value step);
  Value in_tables(const Parts& a, Value integers, Value floats, Value atoms);

 private:
  Value is_integer(const Parts& a) { return out_.is({Kind::Integer}, a); }
  Value is_number(const Parts& a) { return out_.is(kNumbers, a); }
  Value integer(const Parts& a) { return out_.payload(Kind::Integer, a); }
  Value whole(Wide value) { return out_.constant(ir::Type::Int, value); }
  Value as_float(const Parts& number);
  Parts finite(Value result);
  Value signed_float(ir::Op op, Value x);

  Value round_to_whole(ir::MathFn direction, Value x);
  Value round_to_places(ir::MathFn direction, Value x, Value places);
  Value settle_zero(Value rounded, Value stays_signed);

  Value compare_numbers(ir::Op op, const Parts& a, const Parts& b);
  Value order_kinds(ir::Op op, const Parts& a, const Parts& b);
  Value same_floats(Value a, Value b);

  PartsBuilder& out_;
  const VmFacts& vm_;
};

}  // namespace pelemay
