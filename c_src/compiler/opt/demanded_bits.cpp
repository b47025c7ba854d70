// Demanded-bits analysis marks the arithmetic whose result is only used under a mask of up to 64
// bits. Such an operation can wrap, so a hash never needs a wider integer.
//
//     %2 = Mul %0 %1                     %2 = Mul[32] %0 %1
//     %3 = And %2 (2^32 - 1)     =>      %3 = And %2 (2^32 - 1)
#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/analysis/definitions.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

constexpr int kWordBits = 64;
constexpr int kAllBits = kWordBits + 1;
// A smaller modulus leaves room in 128 bits for the exact result, which may then be negative.
constexpr int kLeastModulusBits = 41;

struct Demand {
  int bits = 0;
  bool sign = false;
};

class Wrapping {
 public:
  explicit Wrapping(const Function& function) : function_(function), definitions_(function) {}

  void region(Region& region) {
    for (const Value value : region.outputs) demand(value, {kAllBits});
    for (Instruction& instruction : region.body | std::views::reverse) {
      for (Region& inner : instruction.regions) this->region(inner);
      const Demand own = instruction.results.empty() ? Demand{} : demands_[instruction.result()];
      const Demand passed = of_operands(instruction, own.bits == 0 ? Demand{kAllBits} : own);
      const bool counts =
          instruction.op == Op::Shl || instruction.op == Op::Shr || instruction.op == Op::Rem;
      for (size_t i = 0; i < instruction.operands.size(); ++i)
        demand(instruction.operands[i], counts && i == 1 ? Demand{kAllBits} : passed);
    }
  }

 private:
  Demand of_operands(Instruction& instruction, Demand own) {
    const auto last =
        instruction.operands.empty() ? std::nullopt : natural_literal(instruction.operands.back());
    const auto wrap_if = [&](bool can) {
      if (!can || own.bits == kAllBits) return Demand{kAllBits};
      instruction.immediate = own.bits;
      instruction.flags = own.sign ? kNaturalsOnly : 0;
      return own;
    };
    switch (instruction.op) {
      case Op::Add:
      case Op::Mul: return wrap_if(true);
      case Op::Sub:
      case Op::Neg: return wrap_if(!own.sign);
      case Op::Shl: return wrap_if(last && *last < kWordBits);
      case Op::Shr:
        return {last && *last < kWordBits ? std::min(own.bits + static_cast<int>(*last), kAllBits)
                                          : kAllBits,
                own.sign};
      case Op::Or:
      case Op::Xor: return own;
      case Op::And: {
        const auto mask = last ? last : natural_literal(instruction.operands[0]);
        return mask && *mask > 0 && *mask <= UINT64_MAX ? Demand{bits_of(*mask)} : own;
      }
      case Op::Rem: {
        const bool masks = last && *last >= power_of_two(kLeastModulusBits) &&
                           *last <= power_of_two(kWordBits) && (*last & (*last - 1)) == 0;
        return masks ? Demand{bits_of(*last - 1), true} : Demand{kAllBits};
      }
      default: return {kAllBits};
    }
  }

  static int bits_of(Wide word) {
    return kWordBits - std::countl_zero(static_cast<uint64_t>(word));
  }

  [[nodiscard]] std::optional<Wide> natural_literal(Value value) const {
    if (definitions_.of(value).op == Op::Box) value = definitions_.of(value).operands[0];
    const auto constant = definitions_.constant(value);
    return function_.type_of(value) == Type::Int && constant >= 0 ? constant : std::nullopt;
  }

  void demand(Value value, Demand more) {
    Demand& so_far = demands_[value];
    so_far = {std::max(so_far.bits, more.bits), so_far.sign || more.sign};
  }

  const Function& function_;
  Definitions definitions_;
  std::map<Value, Demand> demands_;
};

}  // namespace

Function demanded_bits(const Function& function) {
  Function wrapped = function;
  Wrapping(function).region(wrapped.root);
  return wrapped;
}

}  // namespace pelemay
