// The kernels that a site is likely to need.
#pragma once

#include <vector>

#include "compiler/driver.hpp"

namespace pelemay {

// What a `@spec` says that an input, or an element of it, may be. Empty if it says nothing.
struct Hint {
  KindSet kinds;
  bool is_list = false;
  bool is_range = false;
};

// The few that are worth compiling when a module is loaded.
std::vector<Signature> likely_blocks(bool range, size_t captures);

// As many as a release with no compiler can use. `hints` has one for each input.
std::vector<Signature> all_likely_blocks(const Plan& plan, const std::vector<Hint>& hints);
std::vector<Signature> all_likely_programs(const Plan& plan, const std::vector<Hint>& hints);

// A program in which every instruction has the common paths, and these besides.
Signature specialised_throughout(const Plan& plan, uint32_t profile);

}  // namespace pelemay
