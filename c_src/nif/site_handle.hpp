// A site as Elixir holds it: the runtime's site, its atoms, and the record of its calls.
#pragma once

#include <vector>

#include "nif/terms.hpp"
#include "runtime/backoff.hpp"
#include "runtime/counter.hpp"
#include "runtime/obstacle.hpp"
#include "runtime/site.hpp"

namespace pelemay::nif {

struct SiteHandle {
  std::shared_ptr<Site> site;
  std::vector<Term> atoms;
  size_t captures = 0;
  bool forced = false;
  bool inline_terms = false;

  Backoff backoff;
  std::atomic<Obstacle> last_obstacle = Obstacle::None;
  Counter native_calls;
  Counter handed_back;
};

// The counters and the kernels, as `t:Pelemay.Runtime.Native.description/0`.
Term describe(ErlNifEnv* env, const SiteHandle& handle);

}  // namespace pelemay::nif
