#pragma once

#include "expression/expression.hpp"

namespace pelemay {

// Throws the Refusal that tells the user why this call, or this code, stays on the BEAM.
[[noreturn]] void refuse_call(const Node& call);
[[noreturn]] void refuse_code(const Node& node, const std::string& what);
[[noreturn]] void refuse_function(int line);
[[noreturn]] void refuse_size(int line);

}  // namespace pelemay
