#include "compiler/analysis/costs.hpp"

#include <algorithm>

#include "pelemay/program_abi.h"

namespace pelemay {
namespace {

using namespace ir;

// The gate, the NIF call and finding the kernel, with a margin; and reading an outer variable.
constexpr int64_t kEntry = 260;
constexpr int64_t kCapture = 25;
// Counting, reading and building an element of a short list, if it is a float.
constexpr int64_t kNativeElement = 8;
// As in `Pelemay.Runtime.Probe`.
constexpr int64_t kShortestProbe = 2;
constexpr int64_t kLongestProbe = 64;

bool is_arithmetic(const Instruction& instruction) {
  return info(instruction.op).has(kNumeric) && instruction.op != Op::Plus;
}

// Leaves out the time in libm, which native code spends too.
int64_t beam_cost(const Region& region) {
  int64_t total = 0;
  for (const Instruction& instruction : region.body) {
    if (instruction.op == Op::If) {
      total += std::min(beam_cost(instruction.regions[0]), beam_cost(instruction.regions[1]));
    } else if (instruction.op == Op::EachElement) {
      total += beam_cost(instruction.regions[0]);
    } else if (instruction.op == Op::Spend) {
      total += static_cast<int64_t>(instruction.immediate);
    } else if (instruction.op == Op::RoundDecimal || instruction.op == Op::Math) {
      total += 8;
    } else if (is_arithmetic(instruction)) {
      total += 1;
    }
  }
  return total;
}

// fmod loops over the gap between its operands' exponents, and a division may be of 128 bits.
int64_t worst_native_cost(const Instruction& instruction) {
  if (instruction.calls_library()) return instruction.math() == find_math("fmod") ? 5000 : 100;
  if (instruction.op == Op::Member || instruction.op == Op::ListMember) return 100;
  return instruction.op == Op::Quot || instruction.op == Op::Rem ? 20 : 1;
}

// Never far below the native time, or a program would look at the clock too seldom.
int64_t cost_in_program(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::Spend: return static_cast<int64_t>(instruction.immediate);
    case Op::Math: return instruction.math() == find_math("fmod") ? 400 : 12;
    case Op::RoundDecimal: return 40;
    case Op::Lookup: return 3;
    case Op::ReadBits: return 4;
    case Op::Write:
    case Op::WriteBits:
    case Op::Update: return 15;
    case Op::Tuple:
    case Op::Cons: return 3;
    case Op::RuntimeCall: return instruction.immediate == pelemay_put ? 10 : 0;
    default: return is_arithmetic(instruction) ? 2 : 0;
  }
}

}  // namespace

int64_t beam_cost_of_own_work(const Region& region) {
  int64_t total = 0;
  for (const Instruction& instruction : region.body) total += cost_in_program(instruction);
  return total;
}

Costs estimate_costs(const Function& kernel, size_t captures) {
  Costs costs;
  costs.beam = beam_cost(kernel.root);
  walk(kernel.root, [&costs](const Instruction& instruction) {
    costs.native_worst += worst_native_cost(instruction);
  });
  const int64_t entry = kEntry + kCapture * static_cast<int64_t>(captures);
  const int64_t saving = std::max<int64_t>(costs.beam - kNativeElement, 1);
  costs.least_elements =
      static_cast<int>(std::clamp(entry / saving, kShortestProbe, kLongestProbe));
  return costs;
}

}  // namespace pelemay
