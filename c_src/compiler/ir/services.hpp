// What the compiler knows about the services of program_abi.h.
#pragma once

#include <array>
#include <string_view>

#include "pelemay/program_abi.h"

namespace pelemay::ir {

struct ServiceInfo {
  std::string_view name;
  int operands;
  bool pauses;
  bool allocates;
};

inline constexpr std::array kServices = {
#define PELEMAY_SERVICE_INFO(name, operands, pauses, allocates) \
  ServiceInfo{#name, operands, (pauses) != 0, (allocates) != 0},
    PELEMAY_SERVICES(PELEMAY_SERVICE_INFO)
#undef PELEMAY_SERVICE_INFO
};

// Whether a service that cannot pause takes a time that depends on its operands. The program lends
// it the fuel, which it ends once a pause is due.
constexpr bool burns_fuel(PelemayService service) {
  return service == pelemay_same || service == pelemay_compare || service == pelemay_find ||
         service == pelemay_take || service == pelemay_with_field || service == pelemay_open_bits ||
         service == pelemay_open_target;
}

// The functions whose order over a large map `Pelemay.Runtime.Questions` can find out. The first
// stands for all others.
inline constexpr auto kMapVisitors = std::to_array<std::string_view>(
    {"unknown",         "for",           "Stream",       "Enum.map",      "Enum.filter",
     "Enum.reject",     "Enum.flat_map", "Enum.reduce",  "Enum.to_list",  "Enum.count",
     "Enum.any?",       "Enum.all?",     "Enum.find",    "Enum.sum_by",   "Enum.min_by",
     "Enum.max_by",     "Enum.sort",     "Enum.sort_by", "Enum.group_by", "Enum.frequencies_by",
     "Enum.split_with", ":maps.to_list", ":maps.keys",   ":maps.values"});

}  // namespace pelemay::ir
