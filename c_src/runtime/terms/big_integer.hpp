#pragma once

#include <span>

#include "erts/terms.hpp"
#include "runtime/blocks/total.hpp"

namespace pelemay::nif {

// `magnitude` is from its lowest byte, and is not 0.
Term make_big_integer(ErlNifEnv* env, bool negative, std::span<const uint8_t> magnitude);
Term make_total(ErlNifEnv* env, const Total& total);

}  // namespace pelemay::nif
