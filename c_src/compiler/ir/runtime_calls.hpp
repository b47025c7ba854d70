// This header has what the compiler knows about the runtime calls of program_abi.h.
#pragma once

#include <array>
#include <string_view>

#include "pelemay/program_abi.h"

namespace pelemay::ir {

struct RuntimeCallInfo {
  std::string_view name;
  int operands;
  bool suspends;
  bool allocates;
};

inline constexpr std::array kRuntimeCalls = {
#define PELEMAY_RUNTIME_CALL_INFO(name, operands, suspends, allocates) \
  RuntimeCallInfo{#name, operands, (suspends) != 0, (allocates) != 0},
    PELEMAY_RUNTIME_CALLS(PELEMAY_RUNTIME_CALL_INFO)
#undef PELEMAY_RUNTIME_CALL_INFO
};

// `spends_fuel` is true of a runtime call that cannot suspend, but whose time depends on its
// operands. The program lends it the fuel, and the call empties that once a yield is due.
constexpr bool spends_fuel(PelemayRuntimeCall runtime_call) {
  return runtime_call == pelemay_same || runtime_call == pelemay_compare ||
         runtime_call == pelemay_find || runtime_call == pelemay_take ||
         runtime_call == pelemay_with_field || runtime_call == pelemay_open_bits ||
         runtime_call == pelemay_open_target;
}

#define MAP_VISITORS(...) \
  inline constexpr auto kMapVisitors = std::to_array<std::string_view>({__VA_ARGS__});
#include "compiler/ir/map_visitors.def"
#undef MAP_VISITORS

}  // namespace pelemay::ir
