// A procedure is a function of the site that is lowered once and called, and not inlined. That
// keeps the code linear in the source. A recursion stays inside one procedure, so the calls between
// them have a bounded depth.
#pragma once

#include <map>

#include "compiler/lower/lower.hpp"

namespace pelemay {

class Lowering;

class Procedures {
 public:
  struct Callee {
    size_t number;
    bool loops;  // It has a loop, or invokes a procedure that has.
  };

  // `callee` lowers a definition the first time that `caller` or any other lowering asks for it.
  Callee callee(const Lowering& caller, const Node& definition);

  std::vector<ir::Function> all;

 private:
  std::map<const Node*, Callee> known_;
  std::vector<bool> loops_;
};

}  // namespace pelemay
