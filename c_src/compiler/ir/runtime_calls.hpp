// What the compiler knows about the runtime calls of program_abi.h.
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

// Whether a runtime call that cannot pause takes a time that depends on its operands. The program
// lends it the fuel, which it ends once a pause is due.
constexpr bool burns_fuel(PelemayRuntimeCall runtime_call) {
  return runtime_call == pelemay_same || runtime_call == pelemay_compare ||
         runtime_call == pelemay_find || runtime_call == pelemay_take ||
         runtime_call == pelemay_with_field || runtime_call == pelemay_open_bits ||
         runtime_call == pelemay_open_target;
}

// The functions whose order over a large map `Pelemay.Runtime.Upcalls` can find out. The first
// stands for all others.
inline constexpr auto kMapVisitors = std::to_array<std::string_view>(
    {"unknown",         "for",           "Stream",       "Enum.map",      "Enum.filter",
     "Enum.reject",     "Enum.flat_map", "Enum.reduce",  "Enum.to_list",  "Enum.count",
     "Enum.any?",       "Enum.all?",     "Enum.find",    "Enum.sum_by",   "Enum.min_by",
     "Enum.max_by",     "Enum.sort",     "Enum.sort_by", "Enum.group_by", "Enum.frequencies_by",
     "Enum.split_with", ":maps.to_list", ":maps.keys",   ":maps.values"});

}  // namespace pelemay::ir
