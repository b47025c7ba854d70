// A heap reservation has the caller's heap made large enough for a program's result, before that is
// built.
#pragma once

#include "runtime/builtins/builtins.hpp"

namespace pelemay::runtime {

// `reserve_heap_for` estimates the result's size from a few elements of each list, tuple and map.
// `length` is that of a list, if it is known. It may suspend.
void reserve_heap_for(Execution& execution, Cell result, std::optional<int64_t> length = {});

}  // namespace pelemay::runtime
