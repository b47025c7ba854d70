// These functions let a test keep IR as text.
#pragma once

#include "compiler/ir/ir.hpp"

namespace pelemay::test {

// This reads what `ir::print` writes, but a value may have any name.
ir::Function parse(const std::string& text, ir::Level level);

// This prints each pure instruction just before its first use, and leaves the unused ones out.
// Their order would otherwise depend on that in which the C++ compiler evaluates arguments.
std::string print_in_order_of_use(ir::Function function);

}  // namespace pelemay::test
