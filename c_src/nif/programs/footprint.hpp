#pragma once

#include "nif/programs/services.hpp"

namespace pelemay::nif {

// About how many words of heap a value takes as a term, going by a few elements of each list, tuple
// and map. It is 0 if the call's memory is too small to hold a large one. May pause.
// `length` is that of a list, if it is known.
int64_t footprint_of(Machine& machine, Cell value, std::optional<int64_t> length = {});

}  // namespace pelemay::nif
