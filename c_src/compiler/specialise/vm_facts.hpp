// VmFacts says what the running VM does where releases of OTP and Elixir differ. A kernel bails out
// on a value whose result no fact decides.
#pragma once

#include <array>
#include <bit>

namespace pelemay {

struct VmFacts {
#define VM_FACT(name, scope) bool name = false;
#include "compiler/specialise/vm_facts.def"
#undef VM_FACT

  // `bits` packs the facts for a cache key or a list of prebuilt kernels, the first one highest.
  [[nodiscard]] unsigned bits() const {
    unsigned all = 0;
    for (const bool fact : std::bit_cast<std::array<bool, sizeof(VmFacts)>>(*this))
      all = all << 1 | (fact ? 1 : 0);
    return all;
  }
};

}  // namespace pelemay
