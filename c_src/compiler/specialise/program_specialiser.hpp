// A ProgramSpecialiser types code with variables, loops and data of any shape. A variable's shape
// must cover all that it is ever set to, so the pass is repeated until the shapes reach a fixed
// point. A device kernel's specialiser builds on this one.
#pragma once

#include <map>

#include "compiler/specialise/containers.hpp"
#include "compiler/specialise/specialiser.hpp"

namespace pelemay {

// The Shapes grow from one attempt to the next.
struct Shapes {
  std::map<ir::Value, Shape> of_variables;  // by their old values
  // A variable keeps these layouts in memory. Adding one makes every shape stale.
  std::map<ir::Value, std::set<Layout>> stored;
  bool are_stale = false;
  size_t values_made = 0;
};

class ProgramSpecialiser : public Specialiser {
 public:
  ProgramSpecialiser(const ir::Function& source, const Specialisation& specialisation,
                     Shapes& shapes);

  // `attempt` returns nothing if a variable outgrew its shape.
  std::optional<ir::Function> attempt();

 protected:
  Typed specialise_other(const ir::Instruction& instruction, const Operands& in) override;

  Memory memory_;
  Bitstrings bits_;

 private:
  struct Variable {
    Shape shape;
    ir::Values parts;
    size_t depth = 0;  // the number of loops around it
  };

  Typed on_bitstrings(const ir::Instruction& instruction, const Operands& in);
  void defined(ir::Value old) override;
  Typed number(ir::Value old) override;
  void begin_region(const ir::Region& region) override;
  void declare(ir::Value old, const Typed& first);
  Typed get(const Variable& variable);
  void recursion(const ir::Region& body);
  void set(ir::Value old, const Typed& value, bool may_be_newer);
  const Shape& cover(ir::Value variable, const Typed& value);
  void escapes_to(size_t depth);
  void loop(const ir::Instruction& instruction);

  Containers containers_;
  Shapes& shapes_;
  bool shapes_held_ = true;
  std::map<ir::Value, Typed> numbers_;  // each value that arithmetic uses, opened as a number
  std::map<ir::Value, Variable> variables_;
  std::map<ir::Value, std::pair<Containers::ListBuilder, size_t>> lists_;  // with their depths
  std::vector<bool> escapes_;       // for each open loop, whether an iteration's allocations escape
  std::vector<size_t> recursions_;  // for each open Recursion, the number of loops around it
};

// `until_shapes_hold` repeats an attempt until it succeeds, and throws Refusal if that takes too
// long.
ir::Function until_shapes_hold(const ir::Function& function,
                               const std::function<std::optional<ir::Function>(Shapes&)>& attempt);

}  // namespace pelemay
