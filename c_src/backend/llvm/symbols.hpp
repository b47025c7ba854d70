// This header lists the functions of a loaded object file, so that `perf` can name them.
#pragma once

#include <cstdint>
#include <string>

namespace pelemay::cpu {

// `list_symbols` returns the text of LoadedCode::symbols, for an object whose function `entry` was
// loaded at `address`.
std::string list_symbols(std::string_view object, std::string_view entry, uint64_t address);

}  // namespace pelemay::cpu
