// Compiles a site's kernels before the program runs, for any CPU that LLVM knows.
#pragma once

#include <map>

#include "jit/guesses.hpp"
#include "jit/prebuilt.hpp"

namespace pelemay {

struct AheadOrder {
  SiteCode code;
  std::vector<Hint> hints;
  std::string profile;        // lines of KernelName, of any sites
  std::string older_profile;  // those of them that another build of Pelemay saved
  VmFacts vm;
};

struct AheadBuild {
  std::string list;                            // for `load_prebuilt`
  std::map<std::string, std::string> objects;  // by symbol
  std::string fault;                           // of a kernel that the site cannot do without
};

// For the compile thread. Throws Refusal or InternalError.
AheadBuild build_ahead(Backend& backend, const AheadOrder& order);

}  // namespace pelemay
