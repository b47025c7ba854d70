// A site as Elixir holds it: its kernels, its atoms, and the record of its calls.
#pragma once

#include <vector>

#include "nif/programs/machine.hpp"
#include "runtime/backoff.hpp"
#include "runtime/counter.hpp"
#include "runtime/ledger.hpp"
#include "runtime/program.hpp"

namespace pelemay::nif {

struct SiteHandle {
  std::shared_ptr<Site> blocks;  // may be null
  std::unique_ptr<Program> program;
  std::vector<Term> atoms;
  size_t captures = 0;
  size_t memory_limit = 0;
  bool forced = false;
  TermFacts terms;

  Backoff backoff;
  Ledger ledger;
  std::atomic<Obstacle> last_obstacle = Obstacle::None;
  Counter native_calls;
  Counter handed_back;
  Counter surprises;
};

// The counters and the kernels, as `t:Pelemay.Runtime.Native.description/0`.
Term describe(ErlNifEnv* env, const SiteHandle& handle);

}  // namespace pelemay::nif
