#pragma once

#include <map>

#include "ir/ir.hpp"

namespace pelemay::cpu {

// Which terms a program still needs where it may pause, and so must hand to the VM as roots.
class LiveRefs {
 public:
  explicit LiveRefs(const ir::Function& program);

  // Across a service's call, or at the start of each round of a loop.
  [[nodiscard]] ir::Values at(const ir::Instruction& instruction) const;

 private:
  // Places count instructions in the order that they are written.
  struct Span {
    int from = 0;
    int to = 0;
  };

  void scan(const ir::Region& region);
  void use(const ir::Values& values);

  const ir::Function& program_;
  std::map<ir::Value, Span> refs_;
  std::map<const ir::Instruction*, int> places_;
  int place_ = 0;
};

}  // namespace pelemay::cpu
