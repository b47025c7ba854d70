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

#define MAP_VISITORS(...) \
  inline constexpr auto kMapVisitors = std::to_array<std::string_view>({__VA_ARGS__});
#include "compiler/ir/map_visitors.def"
#undef MAP_VISITORS

}  // namespace pelemay::ir
