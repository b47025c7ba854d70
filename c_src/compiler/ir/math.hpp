// The functions that a Math instruction can name.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace pelemay::ir {

// IEEE 754 fixes the results of these, so they are instructions. Every other function is a call to
// the libm that the VM uses, and is never folded.
enum class MathFn : uint8_t { Floor, Ceil, Trunc, Round, Sqrt };

inline constexpr auto kMathNames = std::to_array<std::string_view>(
    {"floor", "ceil", "trunc", "round", "sqrt", "sin",   "cos",   "tan",   "asin",
     "acos",  "atan", "sinh",  "cosh",  "tanh", "asinh", "acosh", "atanh", "exp",
     "log",   "log2", "log10", "erf",   "erfc", "atan2", "pow",   "fmod"});

constexpr std::string_view name_of(MathFn fn) { return kMathNames[static_cast<size_t>(fn)]; }

constexpr std::optional<MathFn> find_math(std::string_view name) {
  for (size_t index = 0; index < kMathNames.size(); ++index) {
    if (kMathNames[index] == name) return static_cast<MathFn>(index);
  }
  return std::nullopt;
}

constexpr bool rounds_to_integer(MathFn fn) {
  return fn == MathFn::Floor || fn == MathFn::Ceil || fn == MathFn::Trunc || fn == MathFn::Round;
}

constexpr bool is_library_call(MathFn fn) { return !rounds_to_integer(fn) && fn != MathFn::Sqrt; }

constexpr size_t arity_of(MathFn fn) {
  return name_of(fn) == "atan2" || name_of(fn) == "pow" || name_of(fn) == "fmod" ? 2 : 1;
}

}  // namespace pelemay::ir
