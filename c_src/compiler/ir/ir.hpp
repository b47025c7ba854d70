// Single-assignment code with structured control flow: an instruction may own regions.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "compiler/ir/ops.hpp"
#include "support/wide.hpp"

namespace pelemay::ir {

enum class Type : uint8_t {
  Term,  // any Elixir value
  Bool,
  Int,  // an integer of any size, before it is given a representation
  F64,
  I64,
  I128,
  Ref,  // a term of the VM, or 0. A back end keeps it right across pauses.
};

struct Value {
  uint32_t id = UINT32_MAX;
  auto operator<=>(const Value&) const = default;
};
using Values = std::vector<Value>;

struct Instruction;

struct Region {
  std::vector<Instruction> body;
  Values outputs;
};

struct Instruction {
  Op op = Op::Const;
  Values operands;
  Wide immediate = 0;
  Values results;
  std::vector<Region> regions;
  int line = 0;

  [[nodiscard]] Value result() const { return results.at(0); }
  [[nodiscard]] MathFn math() const { return static_cast<MathFn>(immediate % kApproximate); }
  [[nodiscard]] bool calls_library() const { return op == Op::Math && is_library_call(math()); }
  [[nodiscard]] bool is_approximate() const { return op == Op::Math && immediate >= kApproximate; }
};

struct Function {
  std::vector<Type> types;  // by value id
  Region root;

  [[nodiscard]] Type type_of(Value value) const { return types.at(value.id); }
};

inline Wide to_immediate(double value) { return std::bit_cast<int64_t>(value); }
inline double to_double(Wide immediate) {
  return std::bit_cast<double>(static_cast<int64_t>(immediate));
}

// Calls `visit` on every instruction, outer ones first.
template <typename RegionT, typename Visit>
void walk(RegionT& region, const Visit& visit) {
  for (auto& instruction : region.body) {
    visit(instruction);
    for (auto& inner : instruction.regions) walk(inner, visit);
  }
}

size_t count_instructions(const Region& region);
size_t count_instructions(const Region& region, Op op);

// The text holds no names or lines, so it also serves as the function's identity.
std::string print(const Function& function);

// Throws InternalError if a value is used out of scope or an instruction is malformed.
void verify(const Function& function);

}  // namespace pelemay::ir
