// `use_blas` is idiom recognition for matrix products, under `math: :fast`. Where loops over one or
// two matrices take dot products of their rows, one runtime call computes them all first. Each dot
// product's loop stays, in case that call declines.
//
//     Loop {                         %table = RuntimeCall[multiply] %rows %vector 1
//       %row = Head %rows            Loop {
//       Loop { <a dot product> }       If (Is[tuple] %table) {
//     }                                  Set %sum (Add %sum (Field %table %next))
//                                      } { Loop { <the dot product> } }
//                                    }
#pragma once

#include <optional>

#include "compiler/ir/ir.hpp"

namespace pelemay {

// The program is at the Elixir level. There is no result if it has no dot product.
std::optional<ir::Function> use_blas(const ir::Function& program);

}  // namespace pelemay
