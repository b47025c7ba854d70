// Elixir's arithmetic and comparisons on values of any mix of kinds.
#pragma once

#include "compiler/specialise/typed_builder.hpp"
#include "compiler/specialise/vm_facts.hpp"

namespace pelemay {

class Arithmetic {
 public:
  using Value = ir::Value;

  Arithmetic(TypedBuilder& out, const VmFacts& vm) : out_(out), vm_(vm) {}

  Typed add_sub_mul(ir::Op op, const Typed& a, const Typed& b);
  void check_added_zero(const Typed& real, const Typed& zero, bool is_product);
  Typed divide(const Typed& a, const Typed& b);
  // Quot, Rem, the bitwise operations and the shifts.
  Typed on_integers(ir::Op op, const Typed& a, const Typed& b);
  // `how` is the immediate that demanded_bits gave it.
  Typed wrapping(ir::Op op, const Typed& a, const Typed& b, ir::Attributes demand);
  // Neg, Abs and Plus.
  Typed change_sign(ir::Op op, const Typed& a);
  Typed math(ir::MathFn fn, const std::vector<Typed>& arguments);
  Typed to_float(const Typed& a);
  Typed to_integer(const Typed& a);

  // In round_decimal.cpp.
  Typed round_decimal(ir::MathFn direction, const Typed& a, const Typed& places);

  // In comparison.cpp. Each gives a Bool.
  Value compare(ir::Op op, const Typed& a, const Typed& b);
  Value same(const Typed& a, const Typed& b);
  Value in_range(const Typed& a, Value first, Value last, Value step);
  Value in_tables(const Typed& a, Value integers, Value floats, Value atoms);

 private:
  Value is_integer(const Typed& a) { return out_.is({Kind::Integer}, a); }
  Value is_number(const Typed& a) { return out_.is(kNumbers, a); }
  Value integer(const Typed& a) { return out_.payload(Kind::Integer, a); }
  Value whole(Wide value) { return out_.constant(ir::Type::Int, value); }
  Value as_float(const Typed& number);
  Typed finite(Value result);
  Value signed_float(ir::Op op, Value x);

  Value round_to_whole(ir::MathFn direction, Value x);
  Value round_to_places(ir::MathFn direction, Value x, Value places);
  Value settle_zero(Value rounded, Value stays_signed);

  Value compare_numbers(ir::Op op, const Typed& a, const Typed& b);
  Value order_kinds(ir::Op op, const Typed& a, const Typed& b);
  Value same_floats(Value a, Value b);

  TypedBuilder& out_;
  const VmFacts& vm_;
};

}  // namespace pelemay
