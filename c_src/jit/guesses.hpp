// These functions guess the signatures that a site will need, before any call has shown its data.
#pragma once

#include <vector>

#include "compiler/driver.hpp"

namespace pelemay {

// A Hint is what a `@spec` says that an input, or an element of it, may be. It is empty if the spec
// says nothing.
struct Hint {
  KindSet kinds;
  bool is_list = false;
  bool is_range = false;
};

// `likely_blocks` returns the few block kernels that are worth compiling when a module is loaded.
std::vector<Signature> likely_blocks(bool range, size_t captures);

// These return as many as a release with no compiler can use. `hints` has one for each input.
std::vector<Signature> all_likely_blocks(const Plan& plan, const std::vector<Hint>& hints);
std::vector<Signature> all_likely_programs(const Plan& plan, const std::vector<Hint>& hints);

// In this specialised kernel every instruction has the common paths, and also those in `paths`.
Signature specialised_throughout(const Plan& plan, uint32_t paths);

}  // namespace pelemay
