#include "compiler/analysis/costs.hpp"

#include <algorithm>

#include "support/constants.hpp"
#include "support/costs.hpp"

namespace pelemay {
namespace {

using namespace costs;
using namespace ir;

bool is_arithmetic(const Instruction& instruction) {
  return info(instruction.op).has(kNumeric) && instruction.op != Op::Plus;
}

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
      total += kSavedOnMath;
    } else if (is_arithmetic(instruction)) {
      total += kSavedOnArithmetic;
    }
  }
  return total;
}

int64_t worst_native_cost(const Instruction& instruction) {
  if (instruction.calls_library())
    return instruction.math() == find_math("fmod") ? kWorstFmod : kWorstMath;
  if (instruction.op == Op::Member || instruction.op == Op::ListMember) return kWorstMember;
  return instruction.op == Op::Quot || instruction.op == Op::Rem ? kWorstDivision : kWorstOther;
}

int64_t cost_in_program(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::Spend: return static_cast<int64_t>(instruction.immediate);
    case Op::Math: return instruction.math() == find_math("fmod") ? kFmod : kMath;
    case Op::RoundDecimal: return kRoundDecimal;
    case Op::Lookup: return kMapLookup;
    case Op::ReadBits: return kReadSegment;
    case Op::Write:
    case Op::WriteBits: return kWriteSegment;
    case Op::Update: return kMapUpdate;
    case Op::Tuple:
    case Op::Cons: return kNewTupleOrCell;
    case Op::RuntimeCall: return instruction.immediate == pelemay_put ? kMapPut : 0;
    default: return is_arithmetic(instruction) ? kArithmetic : 0;
  }
}

}  // namespace

int64_t fuel_for(const Region& region) {
  int64_t total = 0;
  for (const Instruction& instruction : region.body) total += cost_in_program(instruction);
  return total;
}

Costs estimate_costs(const Function& kernel, size_t captures) {
  Costs costs;
  costs.beam = beam_cost(kernel.root);
  walk(kernel.root,
       [&](const Instruction& each) { costs.native_worst += worst_native_cost(each); });
  const int64_t entry = kNativeEntry + kNativeCapture * static_cast<int64_t>(captures);
  const int64_t saving = std::max<int64_t>(costs.beam - kNativeElement, 1);
  costs.least_elements =
      static_cast<int>(std::clamp<int64_t>(entry / saving, kShortestProbe, kLongestProbe));
  return costs;
}

}  // namespace pelemay
