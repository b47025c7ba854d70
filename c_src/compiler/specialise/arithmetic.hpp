// Arithmetic builds Elixir's numeric operations and comparisons, for values of any mix of kinds.
#pragma once

#include "compiler/specialise/typed_builder.hpp"
#include "compiler/specialise/vm_facts.hpp"

namespace pelemay {

class Arithmetic {
 public:
  using Value = ir::Value;

  Arithmetic(TypedBuilder& out, const VmFacts& vm) : out_(out), vm_(vm) {}

  // These are in arithmetic.cpp.
  Typed add_sub_mul(ir::Op op, const Typed& a, const Typed& b);
  void check_added_zero(const Typed& x, const Typed& zero, bool is_product);
  // `on_floats` is for Div, Math and ToFloat, which turn their operands into floats.
  Typed on_floats(const ir::Instruction& instruction, const std::vector<Typed>& operands);
  // `on_integers` is for Quot, Rem, the bitwise operations and the shifts.
  Typed on_integers(ir::Op op, const Typed& a, const Typed& b);
  // `wrapping` is for an instruction of which `demanded_bits` found that only the low bits matter.
  Typed wrapping(const ir::Instruction& instruction, const Typed& a, const Typed& b);
  // `change_sign` is for Neg, Abs and Plus.
  Typed change_sign(ir::Op op, const Typed& a);
  Typed to_integer(const Typed& a);

  // This is in round_decimal.cpp.
  Typed round_decimal(ir::MathFn direction, const Typed& a, const Typed& places);

  // These are in comparison.cpp. They take numbers and atoms, and return a Bool.
  Value compare(ir::Op op, const Typed& a, const Typed& b);
  Value same(const Typed& a, const Typed& b);
  Value in_range(const Typed& a, Value first, Value last, Value step);
  Value in_tables(const Typed& a, Value integers, Value floats, Value atoms);

 private:
  Value is_integer(const Typed& a) { return out_.is({Kind::Integer}, a); }
  Value is_float(const Typed& a) { return out_.is({Kind::Float}, a); }
  Value is_number(const Typed& a) { return out_.is(kNumbers, a); }
  Value integer(const Typed& a) { return out_.integer_of(a); }
  Value real(const Typed& a) { return out_.payload(Kind::Float, a); }
  Value is_zero(const Typed& a) { return out_.both(is_integer(a), out_.equals(integer(a), 0)); }
  Value as_float(const Typed& number);
  Typed finite(Value result);
  Value not_minus_zero(Value x);
  Value signed_float(ir::Op op, Value x);

  Value round_to_places(ir::MathFn direction, Value x, Value places);
  Value with_sign_of_zero(Value rounded, Value stays_signed);

  Value compare_numbers(ir::Op op, const Typed& a, const Typed& b);
  Value order_kinds(ir::Op op, const Typed& a, const Typed& b);
  Value same_floats(Value a, Value b);

  TypedBuilder& out_;
  const VmFacts& vm_;
};

}  // namespace pelemay
