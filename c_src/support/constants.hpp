// This header declares the constants of constants.def, which Elixir reads too.
#pragma once

namespace pelemay {

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declared name takes no parentheses.
#define CONSTANT(name, value) constexpr auto name = (value);
#include "support/constants.def"
#undef CONSTANT

}  // namespace pelemay
