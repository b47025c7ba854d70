// The columns of the table of operations, which is ops.def.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace pelemay::ir {

// A function goes through these levels in turn. An operation is allowed at a set of them.
enum Level : uint8_t {
  kElixir = 1,   // Values are terms, and any operation on them may raise.
  kTyped = 2,    // Values are unboxed, and whatever would raise is a Check.
  kSsa = 4,      // Loops carry their values, and only a Recursion has variables.
  kMachine = 8,  // Every integer has a representation.

  kWithInts = kTyped | kSsa,
  kFromSsa = kSsa | kMachine,
  kFromTyped = kTyped | kFromSsa,
  kAnyLevel = kElixir | kFromTyped,
};

// An effect limits what a pass may do with an instruction. At the Elixir level, nothing may be
// removed or moved, because it may raise.
enum class Effect : uint8_t {
  None,        // It may be merged, removed, or moved anywhere that its operands reach.
  PerElement,  // It is as None, but stays inside the loop over the elements.
  Reads,       // It may be removed.
  Fails,       // It may be merged with an identical one before it.
  Ordered,     // It stays as it is.
};

// This says how to read an instruction's immediate.
enum class Immediate : uint8_t { None, Number, Constant, Bits, Math, Call, Kinds, Reason, Format };

// A trait holds for every instruction of an operation.
enum Trait : uint16_t {
  kOneRegion = 1 << 0,
  kTwoRegions = 1 << 1,
  kCarries = 1 << 2,     // It carries values from one run of its regions to the next.
  kNumeric = 1 << 3,     // On terms, it raises unless every operand is a number.
  kScalarOnly = 1 << 4,  // A block kernel cannot have it.
  kHostOnly = 1 << 5,    // A device kernel cannot have it.
};

// A flag belongs to one instruction, and its operation's row must allow it.
enum Flag : uint16_t {
  kUnpredictable = 1 << 6,       // LLVM should not turn this choice into a branch.
  kReassociates = 1 << 7,        // For `math: :fast`, this sum of floats may be regrouped.
  kApproximate = 1 << 8,         // For `math: :fast`, another maths library may compute this.
  kNaturalsOnly = 1 << 9,        // It bails out on a negative operand, so its sign is known.
  kTermOfSum = 1 << 10,          // `Enum.sum` adds this, in code that the VM's JIT does not fuse.
  kHoldsNothingNewer = 1 << 11,  // The value is a part of what the variable held before.
  kBinaryOnly = 1 << 12,         // It bails out unless the bitstring is whole bytes.
  kGreatest = 1 << 13,
  kOfRange = 1 << 14,
};

inline constexpr auto kFlagNames =
    std::to_array<std::pair<Flag, std::string_view>>({{kUnpredictable, "unpredictable"},
                                                      {kReassociates, "reassociates"},
                                                      {kApproximate, "approximate"},
                                                      {kNaturalsOnly, "naturals_only"},
                                                      {kTermOfSum, "term_of_sum"},
                                                      {kHoldsNothingNewer, "holds_nothing_newer"},
                                                      {kBinaryOnly, "binary_only"},
                                                      {kGreatest, "greatest"},
                                                      {kOfRange, "of_range"}});

constexpr int operator|(Trait trait, Flag flag) { return +trait | +flag; }

enum class Op : uint8_t {
#define OP(name, types, effect, levels, immediate, traits) name,
#include "compiler/ir/ops.def"
#undef OP
};

struct OpInfo {
  std::string_view name;
  std::string_view types;
  Effect effect;
  Level levels;
  Immediate immediate;
  int traits;  // with the flags that are allowed

  [[nodiscard]] constexpr bool has(Trait trait) const { return (traits & trait) != 0; }
  [[nodiscard]] constexpr bool is_pure() const { return effect == Effect::None; }
};

inline constexpr std::array kOps = {
#define OP(name, types, effect, levels, immediate, traits) \
  OpInfo{#name, types, Effect::effect, levels, Immediate::immediate, traits},
#include "compiler/ir/ops.def"
#undef OP
};

constexpr const OpInfo& info(Op op) { return kOps[static_cast<size_t>(op)]; }

// An Unbox names what the code after it does with the value.
enum class Use : uint8_t { Any, AppendsTo, MatchesBits };

// On a device, an Index along this axis numbers the pairs of the other two.
constexpr int kBothAxes = 2;

// A LaneLoop's scratch has a column of first values and one of last values for each of its values.
constexpr int kMostColumns = 10;
constexpr int kColumnWords = 32;
constexpr int kBitsInAllLanes = 1024;

}  // namespace pelemay::ir
