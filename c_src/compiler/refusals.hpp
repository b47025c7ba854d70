#pragma once

#include "compiler/ast/ast.hpp"

namespace pelemay {

// Throws the Refusal that tells the user why this call, or this code, stays on the BEAM.
[[noreturn]] void refuse_call(const Node& call);
[[noreturn]] void refuse_code(const Node& node, const std::string& what);
[[noreturn]] void refuse_function(int line);
[[noreturn]] void refuse_size(int line);

// For a site or a call that runs on the CPU instead. `why` completes "because ...".
[[noreturn]] void refuse_device(const std::string& why);

}  // namespace pelemay
