// A ProgramSpecialiser types code with variables, loops and data of any shape. A variable's shape
// must cover all that it is ever set to, so the pass is repeated until the shapes reach a fixed
// point. A device kernel's specialiser builds on this one.
#pragma once

#include <map>

#include "compiler/specialise/containers.hpp"
#include "compiler/specialise/specialiser.hpp"

namespace pelemay {

// A Place is a variable, or a procedure's parameter or result.
struct Place {
  // These return whether they have stored another layout. `cover` widens the shape for a value, and
  // `store_all` narrows it to have its tuples and maps in memory.
  bool cover(const Typed& value);
  bool store_all();

  Shape shape;
  std::set<Layout> stored;  // It keeps these layouts in memory.
};

// An Interface has the places of a procedure's parameters, and then that of its result.
struct Interface {
  std::vector<Place> places;
  bool has_changed = false;
};

// The Shapes of one function grow from one attempt to the next.
struct Shapes {
  std::map<ir::Value, Place> variables;  // by their old values
  size_t values_made = 0;
  // These are for a kernel with procedures.
  std::span<Interface> interfaces;
  Interface* own = nullptr;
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
  // These are in procedures.cpp.
  Typed invoke(Interface& callee, Wide number, const Operands& in);
  Typed parameter();
  ir::Values send(Interface& interface, size_t place, const Typed& value);
  std::vector<ir::Type> types_to_pass(const Shape& shape);
  Typed receive(const Shape& shape, std::span<const ir::Value> passed);
  void escapes_to(size_t depth);
  void loop(const ir::Instruction& instruction);

  Containers containers_;
  Shapes& shapes_;
  bool is_wide_;  // An integer passes between procedures as two words.
  size_t parameters_ = 0;
  bool shapes_held_ = true;
  bool are_shapes_stale_ = false;
  std::map<ir::Value, Typed> numbers_;  // each value that arithmetic uses, opened as a number
  std::map<ir::Value, Variable> variables_;
  std::set<ir::Value> of_recursions_;  // the variables that calls of a body recursion pass in
  std::map<ir::Value, std::pair<Containers::ListBuilder, size_t>> lists_;  // with their depths
  std::vector<bool> escapes_;       // for each open loop, whether an iteration's allocations escape
  std::vector<size_t> recursions_;  // for each open Recursion, the number of loops around it
};

// `until_shapes_hold` repeats an attempt until it succeeds, and throws Refusal if that takes too
// long.
ir::Function until_shapes_hold(const ir::Function& function, Shapes& shapes,
                               const std::function<std::optional<ir::Function>()>& attempt);

}  // namespace pelemay
