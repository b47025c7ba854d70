#pragma once

#include "compiler/ir/ir.hpp"

namespace pelemay {

struct Outlined {
  // Each Task has become the tuple of the values that its code takes from outside.
  ir::Function program;
  // By their numbers. Input 0 is the part, and input 1 that tuple. One is missing if it is tied to
  // a recursion around it.
  std::vector<std::optional<ir::Function>> tasks;
};

Outlined outline_tasks(const ir::Function& lowered);

}  // namespace pelemay
