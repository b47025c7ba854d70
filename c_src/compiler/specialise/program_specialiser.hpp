// Specialises code with variables, loops and data of any shape. A device kernel builds on it.
#pragma once

#include <map>
#include <set>

#include "compiler/specialise/containers.hpp"
#include "compiler/specialise/specialiser.hpp"

namespace pelemay {

// What grows from one attempt to the next.
struct Shapes {
  std::map<ir::Value, Shape> of_variables;  // by their old values
  size_t values_made = 0;
};

class ProgramSpecialiser : public Specialiser {
 public:
  ProgramSpecialiser(const ir::Function& source, const Specialisation& specialisation,
                     Shapes& shapes);

  // Empty if a variable outgrew its shape. Then only the shapes are worth keeping.
  std::optional<ir::Function> attempt();

 protected:
  Typed specialise_other(const ir::Instruction& instruction, const Operands& in) override;

  Memory memory_;
  Bitstrings bits_;

 private:
  struct Variable {
    Shape shape;
    ir::Values parts;
    size_t depth = 0;  // of loops around it
  };

  Typed on_bitstrings(const ir::Instruction& instruction, const Operands& in);
  void defined(ir::Value old) override;
  Typed number(ir::Value old) override;
  void begin_region(const ir::Region& region) override;
  void declare(ir::Value old, const Typed& first);
  Typed get(const Variable& variable);
  void set(ir::Value old, const Typed& value, bool may_be_newer);
  const Shape& cover(ir::Value variable, const Typed& value);
  void escapes_to(size_t depth);
  void recursion(const ir::Region& body);
  void loop(const ir::Instruction& instruction);

  Containers containers_;
  Shapes& shapes_;
  bool shapes_held_ = true;
  std::set<ir::Value> used_as_number_;
  std::map<ir::Value, Typed> numbers_;
  std::map<ir::Value, Variable> variables_;
  std::map<ir::Value, std::pair<Containers::ListBuilder, size_t>> lists_;  // with their depths
  std::vector<bool> escapes_;  // for each loop around this point
};

// Throws Refusal if they never do.
ir::Function until_shapes_hold(const ir::Function& function,
                               const std::function<std::optional<ir::Function>(Shapes&)>& attempt);

}  // namespace pelemay
