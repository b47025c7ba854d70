// A bailout is an exit from native code with no result. The original Elixir then runs instead.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "pelemay/kernel_abi.h"

namespace pelemay {

enum class BailoutReason : uint8_t {
#define REASON(enumerator, name, message) enumerator,
#include "compiler/bailout_reasons.def"
#undef REASON
};

struct BailoutInfo {
  const char* name;
  const char* message;
};

inline constexpr std::array kBailouts = {
#define REASON(enumerator, name, message) BailoutInfo{#name, message},
#include "compiler/bailout_reasons.def"
#undef REASON
};

constexpr const char* name_of(BailoutReason reason) {
  return kBailouts[static_cast<size_t>(reason)].name;
}

// A kernel returns one of these as its status. Sites whose code differs only in its lines share a
// kernel, so the status names an instruction, and `Plan::line_of` gives that site's line.
struct Bailout {
  BailoutReason reason = BailoutReason::None;
  uint32_t origin = 0;  // as in ir::Location

  constexpr explicit operator bool() const { return reason != BailoutReason::None; }

  static constexpr Bailout of_status(int32_t status) {
    return {static_cast<BailoutReason>(status),
            static_cast<uint32_t>(status) >> PELEMAY_ORIGIN_SHIFT};
  }
  [[nodiscard]] constexpr int32_t status() const {
    return static_cast<int32_t>(origin << PELEMAY_ORIGIN_SHIFT | static_cast<uint8_t>(reason));
  }
};

}  // namespace pelemay
