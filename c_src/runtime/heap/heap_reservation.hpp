#pragma once

#include "runtime/builtins/builtins.hpp"

namespace pelemay::runtime {

// Has the caller's heap made ready for the result, whose size it estimates from a few elements of
// each list, tuple and map. `length` is that of a list, if it is known. May pause.
void reserve_heap_for(Execution& execution, Cell result, std::optional<int64_t> length = {});

}  // namespace pelemay::runtime
