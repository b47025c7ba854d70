// The IR is a tree: a function is a region of instructions, and an instruction may own regions.
// Each value has one definition. docs/ir.md describes the levels and the printed form.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compiler/bailout.hpp"
#include "compiler/ir/math.hpp"
#include "compiler/ir/ops.hpp"
#include "pelemay/program_abi.h"
#include "support/wide.hpp"

namespace pelemay::ir {

enum class Type : uint8_t {
  Term,  // any Elixir value
  Bool,
  Int,  // an integer of any size, before it is given a representation
  F64,
  I64,
  I128,
  Ref,  // a term of the VM, or 0, which a back end keeps valid across suspensions
};

inline constexpr auto kTypeNames =
    std::to_array<std::string_view>({"term", "bool", "int", "f64", "i64", "i128", "ref"});
constexpr std::string_view name_of(Type type) { return kTypeNames[static_cast<size_t>(type)]; }

struct Value {
  uint32_t id = UINT32_MAX;
  auto operator<=>(const Value&) const = default;
};
using Values = std::vector<Value>;

// These are the parts of an instruction that are known when it is compiled.
struct Attributes {
  Attributes() = default;
  Attributes(Flag flag) : flags(flag) {}
  template <typename Number>
    requires requires(Number number) { static_cast<Wide>(number); }
  Attributes(Number number, int all_flags = 0)
      : immediate(static_cast<Wide>(number)), flags(all_flags) {}

  auto operator<=>(const Attributes&) const = default;

  Wide immediate = 0;
  int flags = 0;
};

// A pass gives each new instruction the location of the one that it replaces.
struct Location {
  int line = 0;
  uint32_t origin = 0;  // the instruction of the site's plan, counted from 1 in printed order
};

struct Instruction;

struct Region {
  std::vector<Instruction> body;
  Values outputs;
};

struct Instruction {
  Op op = Op::Const;
  Values operands;
  Wide immediate = 0;
  int flags = 0;
  Values results;
  Values parameters;  // the values that it carries, as its regions see them
  std::vector<Region> regions;
  Location location;

  [[nodiscard]] Value result() const { return results.at(0); }
  [[nodiscard]] Attributes attributes() const { return {immediate, flags}; }
  [[nodiscard]] bool has(Flag flag) const { return (flags & flag) != 0; }
  [[nodiscard]] MathFn math() const { return static_cast<MathFn>(immediate); }
  [[nodiscard]] Bailout bailout() const {
    return {static_cast<BailoutReason>(immediate), location.origin};
  }
  [[nodiscard]] bool calls(PelemayRuntimeCall runtime_call) const {
    return op == Op::RuntimeCall && immediate == runtime_call;
  }
  [[nodiscard]] bool calls_library() const { return op == Op::Math && is_library_call(math()); }

  // It can speculate if it is quick, and has no effect that would have to be undone.
  [[nodiscard]] bool can_speculate() const {
    return !calls_library() &&
           (info(op).effect != Effect::Ordered || op == Op::If || op == Op::Spend);
  }

  // These give the initial and the next value of each parameter.
  [[nodiscard]] std::span<const Value> initial() const {
    return std::span(operands).last(parameters.size());
  }
  [[nodiscard]] const Values& next() const { return regions.back().outputs; }
};

struct Function {
  Level level = kElixir;
  std::vector<Type> types;  // by value id
  Region root;
  // A kernel has the procedures that it invokes, each after those that it invokes in turn. A pass
  // takes one function at a time, and ignores them.
  std::vector<Function> procedures;

  [[nodiscard]] Type type_of(Value value) const { return types.at(value.id); }
  // A refusal that is about the whole function names this line.
  [[nodiscard]] int line() const { return root.body.back().location.line; }
};

inline Wide to_immediate(double value) { return std::bit_cast<int64_t>(value); }
inline double to_double(Wide immediate) {
  return std::bit_cast<double>(static_cast<int64_t>(immediate));
}

// This calls `visit` on every instruction in printed order, so outer ones come first.
template <typename RegionT, typename Visit>
void walk(RegionT& region, const Visit& visit) {
  for (auto& instruction : region.body) {
    visit(instruction);
    for (auto& inner : instruction.regions) walk(inner, visit);
  }
}

template <typename Test>
size_t count_if(const Region& region, const Test& test) {
  size_t count = 0;
  walk(region, [&](const Instruction& each) { count += test(each) ? 1 : 0; });
  return count;
}

template <typename Test>
bool any_of(const Region& region, const Test& test) {
  return count_if(region, test) > 0;
}

inline size_t count_instructions(const Region& region) {
  return count_if(region, [](const Instruction&) { return true; });
}
inline size_t count_instructions(const Region& region, Op op) {
  return count_if(region, [op](const Instruction& each) { return each.op == op; });
}
inline bool contains(const Region& region, Op op) { return count_instructions(region, op) > 0; }

// This is `any_of` for a kernel together with its procedures.
template <typename Test>
bool any_in_kernel(const Function& kernel, const Test& test) {
  bool any = any_of(kernel.root, test);
  for (const Function& procedure : kernel.procedures) any |= any_of(procedure.root, test);
  return any;
}

// The text holds no names or locations, so it also serves as the function's identity.
std::string print(const Function& function);
std::string immediate_text(Op op, Wide immediate);

// This throws InternalError if an instruction does not fit its row, or uses a value out of scope.
void verify(const Function& function);

}  // namespace pelemay::ir
