// A Load is a long call's claim on a core. When such calls fill the cores, giving one of them more
// threads only adds work.
#pragma once

#include <algorithm>
#include <climits>

#include "support/permit.hpp"

namespace pelemay::runtime {

class Load {
 public:
  // `claim` counts this call, and returns how many of `wanted` threads the other calls leave to it.
  int claim(int wanted, int cores) {
    const int others = claim_.acquire() ? decltype(claim_)::held() - 1 : cores;
    return others == 0 ? wanted : std::clamp(cores - others, 1, wanted);
  }

 private:
  Permit<Load, INT_MAX> claim_;
};

}  // namespace pelemay::runtime
