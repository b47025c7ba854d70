// `build_ahead` compiles a site's kernels before the program runs, for any CPU that LLVM knows.
#pragma once

#include <map>

#include "jit/guesses.hpp"
#include "jit/prebuilt.hpp"

namespace pelemay {

struct AheadOrder {
  SiteCode code;
  std::vector<Hint> hints;
  std::string profile;        // the lines of a saved profile, for any sites
  std::string older_profile;  // those of its lines that another build of Pelemay saved
  VmFacts vm;
};

struct AheadBuild {
  std::string list;                            // the text that `load_prebuilt` reads
  std::map<std::string, std::string> objects;  // by symbol
  std::string fault;                           // why a kernel that the site needs was not built
};

// Only the compile thread may call this. It throws Refusal or InternalError.
AheadBuild build_ahead(Backend& backend, const AheadOrder& order);

}  // namespace pelemay
