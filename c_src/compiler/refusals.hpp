// Each of these functions throws a Refusal, which tells the user why a site stays on the BEAM.
#pragma once

#include "compiler/ast/ast.hpp"

namespace pelemay {

[[noreturn]] void refuse_call(const Node& call);
[[noreturn]] void refuse_code(const Node& node, const std::string& what);
[[noreturn]] void refuse_function(int line);
[[noreturn]] void refuse_size(int line);

// After `refuse_device`, the site or the call runs on the CPU instead. `why` completes "because".
[[noreturn]] void refuse_device(const std::string& why);

}  // namespace pelemay
