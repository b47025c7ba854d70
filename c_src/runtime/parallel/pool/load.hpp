#pragma once

#include <algorithm>
#include <climits>

#include "support/permit.hpp"

namespace pelemay::runtime {

// A long call's claim on a core. Where such calls fill the cores, splitting them only adds work.
class Load {
 public:
  // Counts this call, and gives how many of `wanted` threads the others leave to it.
  int claim(int wanted, int cores) {
    const int others = claim_.acquire() ? decltype(claim_)::held() - 1 : cores;
    return others == 0 ? wanted : std::clamp(cores - others, 1, wanted);
  }

 private:
  Permit<Load, INT_MAX> claim_;
};

}  // namespace pelemay::runtime
