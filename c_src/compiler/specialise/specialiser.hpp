// What block kernels and programs share: branches, guards and arithmetic. Every old value becomes
// Parts, so a Bool or a typed constant is already boxed.
#pragma once

#include <set>

#include "compiler/opt/passes.hpp"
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
  using Operands = std::vector<Parts>;

  // For an operation that this class does not know.
  virtual Parts own_operation(const ir::Instruction& instruction, const Operands& in) = 0;
  // An operand as arithmetic needs it.
  virtual Parts number(ir::Value old) { return values_[old.id]; }
  virtual void defined(ir::Value) {}
  virtual void begin_region(const ir::Region&) {}

  Parts region(const ir::Region& region);
  Parts boolean(ir::Value value) { return out_.only(Kind::Boolean, value); }

  const ir::Function& source_;
  PartsBuilder out_;
  Arithmetic arithmetic_;
  std::vector<Parts> values_;

 private:
  Parts rest_of(const ir::Region& region, size_t first);
  Parts specialise(const ir::Instruction& instruction);
  Parts calculate(const ir::Instruction& instruction);
  Parts constant(ir::Type type, Wide immediate);

  // Of the source. The second are what `Enum.sum` adds, which is a Plus with an immediate.
  std::set<ir::Value> products_;
  std::set<ir::Value> terms_of_sums_;
};

// Whether all its operands must be numbers.
bool is_arithmetic(ir::Op op);

}  // namespace pelemay
