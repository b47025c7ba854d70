// These write the expressions of a device kernel's source, over the functions in prelude/.
#pragma once

#include <string>
#include <vector>

#include "compiler/ir/formats.hpp"
#include "compiler/ir/ir.hpp"

namespace pelemay::gpu {

std::string_view type_name(ir::Type type);

// This gives the text of a constant or a pure operation on the named `operands`.
std::string expression(const ir::Function& function, const ir::Instruction& instruction,
                       const std::vector<std::string>& in);

// `alignment` is a number that the address of `place` is known to be a multiple of.
std::string load(const std::string& place, int64_t alignment, ir::Format format);
std::string store(const std::string& place, int64_t alignment, ir::Format format, std::string word);

}  // namespace pelemay::gpu
