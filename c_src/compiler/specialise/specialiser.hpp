// What block kernels and programs share: branches, guards and arithmetic. Every old value becomes
// Typed, so a Bool or a typed constant is already boxed.
#pragma once

#include <set>

#include "compiler/pipeline.hpp"
#include "compiler/specialise/arithmetic.hpp"

namespace pelemay {

class Specialiser {
 public:
  Specialiser(const ir::Function& source, const VmFacts& vm)
      : source_(source), arithmetic_(out_, vm), values_(source.types.size()) {}
  Specialiser(const Specialiser&) = delete;
  Specialiser& operator=(const Specialiser&) = delete;
  virtual ~Specialiser() = default;

  ir::Function run();

 protected:
  using Operands = std::vector<Typed>;

  // For an operation that this class does not know.
  virtual Typed specialise_other(const ir::Instruction& instruction, const Operands& in) = 0;
  // An operand as arithmetic needs it.
  virtual Typed number(ir::Value old) { return values_[old.id]; }
  virtual void defined(ir::Value) {}
  virtual void begin_region(const ir::Region&) {}

  Typed region(const ir::Region& region);
  Typed boolean(ir::Value value) { return out_.only(Kind::Boolean, value); }

  const ir::Function& source_;
  TypedBuilder out_;
  Arithmetic arithmetic_;
  std::vector<Typed> values_;

 private:
  Typed rest_of(const ir::Region& region, size_t first);
  Typed specialise(const ir::Instruction& instruction);
  Typed calculate(const ir::Instruction& instruction);
  Typed constant(ir::Type type, Wide immediate);

  // Of the source. The second are what `Enum.sum` adds, which is a Plus with an immediate.
  std::set<ir::Value> products_;
  std::set<ir::Value> terms_of_sums_;
};

// Type specialisation infers the kinds of every Elixir value, and replaces it with typed values.
// Whatever would raise becomes a Check. A block's kinds come from its signature, whereas a program
// tests each term as it reads it.
//
//     %2:term = Div %0 %1      becomes      %2:f64 = Div %0 %1
//                                           %3:bool = IsFinite %2
//                                           Check[raises] %3
ir::Function specialise_types(const ir::Function& function, Specialisation& specialisation);
ir::Function specialise_block(const ir::Function& function, Specialisation& specialisation);
ir::Function specialise_program(const ir::Function& function, Specialisation& specialisation);

}  // namespace pelemay
