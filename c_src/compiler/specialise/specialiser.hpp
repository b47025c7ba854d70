// Type specialisation is abstract interpretation that builds code as it goes. It infers the kinds
// of every Elixir value, and replaces the value with typed ones. Whatever would raise becomes a
// Check. A block's kinds come from its signature, whereas a program tests each term as it reads it.
//
//     %2:term = Div %0 %1                  %2:f64 = Div %0 %1
//                                          %3:bool = IsFinite %2
//                                          Check[raises] %3
#pragma once

#include "compiler/analysis/definitions.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/specialise/arithmetic.hpp"

namespace pelemay {

// A Specialiser has what every kernel shares: branches, guards and arithmetic. Every old value
// becomes a Typed, even a Bool or a typed constant, so Box has nothing to do.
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

  // `specialise_other` is for any operation that this class does not know.
  virtual Typed specialise_other(const ir::Instruction& instruction, const Operands& in) = 0;
  // `number` returns an operand as arithmetic needs it.
  virtual Typed number(ir::Value old) { return values_[old.id]; }
  virtual void defined(ir::Value) {}
  virtual void begin_region(const ir::Region&) {}

  Typed region(const ir::Region& region);
  Typed boolean(ir::Value value) { return out_.boolean(value); }

  const ir::Function& source_;
  TypedBuilder out_;
  Arithmetic arithmetic_;
  std::vector<Typed> values_;

 private:
  Typed rest_of(const ir::Region& region, size_t first);
  Typed specialise(const ir::Instruction& instruction);
  Typed calculate(const ir::Instruction& instruction);

  ir::Definitions definitions_{source_};
};

ir::Function specialise_types(const ir::Function& function, Specialisation& specialisation);
ir::Function specialise_block(const ir::Function& function, Specialisation& specialisation);
ir::Function specialise_program(const ir::Function& kernel, Specialisation& specialisation);

}  // namespace pelemay
