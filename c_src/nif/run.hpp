#pragma once

#include "nif/terms.hpp"

namespace pelemay::nif {

bool open_run(ErlNifEnv* env);

// (site, source, captures) -> the result | :pelemay_hand_back | :rest | {:compiling, elements}
Term run(ErlNifEnv* env, int argc, const Term* argv) noexcept;

}  // namespace pelemay::nif
