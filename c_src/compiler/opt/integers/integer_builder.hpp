// An IntegerBuilder makes exact integer operations on machine values. Each result is right, or
// fails a Check with BailoutReason::TooWide. Lanes that have failed or are masked hold anything, so
// nothing here traps.
#pragma once

#include "compiler/analysis/range.hpp"
#include "compiler/ir/builder.hpp"
#include "compiler/ir/formats.hpp"
#include "compiler/specialise/signature.hpp"

namespace pelemay {

// The type of `value` is the representation: I64, I128, or an F64 with no fraction, whose zero
// may have either sign. A single-valued range is a constant, which takes any representation.
struct Integer {
  Range range;
  ir::Value value;
};

class IntegerBuilder {
 public:
  using Value = ir::Value;
  using Type = ir::Type;

  // In code that `divides`, products are likely to be wanted as floats anyway.
  IntegerBuilder(ir::Builder& out, Width width, bool divides)
      : out_(out), width_(width), divides_(divides) {}

  static Integer constant(Wide value) { return {{value, value}, {}}; }
  [[nodiscard]] Integer from_input(Value word) const;
  Integer from_word(Value word, ir::Format format);
  Integer from_halves(Value high, Value low);
  // `uncut` is `whole`, or one that becomes it when its fraction is cut off.
  Integer from_float(Value whole, Value uncut);
  Value wrapped(const Integer& a);

  // In a Vector, a failed check costs only speed, and narrow lanes are worth that risk.
  bool in_vector = false;
  // A program's code is scalar outside its Vectors, and is never a device's.
  bool is_program = false;

  Value as(Type type, const Integer& a);
  Value to_float(const Integer& a);
  // This gives the representation that holds both with no check, where there is one.
  [[nodiscard]] Type common_type(const Integer& a, const Integer& b) const;
  [[nodiscard]] Type word_type(std::initializer_list<Range> ranges) const;
  static Range limit(Type type);

  Integer arithmetic(ir::Op op, const Integer& a, const Integer& b);
  Value compare(ir::Op op, const Integer& a, const Integer& b);
  void add_to_sum(const Integer& a);

 private:
  [[nodiscard]] bool is_float(const Integer& a) const;
  [[nodiscard]] bool prefers_floats(ir::Op op, const Integer& a, const Integer& b,
                                    Range result) const;

  Integer in_floats(ir::Op op, const Integer& a, const Integer& b, Range result);
  Value wide_to_float(const Integer& a);
  Value float_quotient(Value x, Value y);
  Integer in_words(ir::Op op, const Integer& a, const Integer& b, Range result);
  [[nodiscard]] int lane_bits(std::initializer_list<Range> ranges) const;
  Value word_operation(ir::Op op, Value x, Value y);
  Value stays_in_word(ir::Op op, Value x, Value y, Value result);

  Value like(Value other, Wide value) { return out_.constant(out_.type_of(other), value); }
  void fits_if(Value holds) { out_.check(holds, BailoutReason::TooWide); }

  ir::Builder& out_;
  Width width_;
  bool divides_;
};

}  // namespace pelemay
