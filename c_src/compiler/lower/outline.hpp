// Outlining is closure conversion for tasks. Each Task's region becomes a function, whose input 0
// is its part of the source and whose input 1 is a tuple of the region's free values.
//
//     %c = Task[0] {            %c = Tuple %k       %part = Input
//       %part = Element                             %k = Field (Input[1]) 0
//       output (f %part %k)                         %r = Tuple (f %part %k)
//     }                                             RuntimeCall[finish_task] %r
//     (before)                  (the program)       (task 0)
#pragma once

#include <optional>

#include "compiler/ir/ir.hpp"

namespace pelemay {

// `outline_tasks` returns the program, and puts each task in `tasks` by its number. A task is left
// empty if it uses a variable from outside, as one inside a recursion may.
ir::Function outline_tasks(const ir::Function& lowered,
                           std::span<std::optional<ir::Function>> tasks);

}  // namespace pelemay
