// A Walk is a position in a traversal of a value that cannot suspend. Each step is counted, and a
// walk that takes too long bails out, since a value with shared parts can be small and still have
// billions of paths.
#pragma once

#include "runtime/builtins/builtins.hpp"

namespace pelemay::runtime {

class Walk {
 public:
  explicit Walk(Execution& walker)
      : execution(walker), deadline_(walker.builtin_time() + kLongest) {}

  // `spend` counts work that is about to be done, and that the BEAM would do too.
  void spend(int64_t nanoseconds) const {
    execution.count({nanoseconds, nanoseconds});
    if (execution.builtin_time() > deadline_) execution.bail_out(BailoutReason::TooLarge);
  }

  [[nodiscard]] Walk deeper() const {
    spend(costs::kWalkStep);
    if (depth_ == kDeepestValue) execution.bail_out(BailoutReason::TooDeep);
    Walk part = *this;
    ++part.depth_;
    return part;
  }

  // `hold_entries` puts a map's keys and values on `Execution::held`, and returns how many terms
  // that is. A walk could not bail out from inside the map's iterator, which owns memory.
  [[nodiscard]] size_t hold_entries(Term map) const {
    const int64_t size =
        static_cast<int64_t>(builtins::map_size(execution, map, PELEMAY_PLAIN_MAP).first);
    spend(2 * costs::kWalkStep * size);
    all_entries(execution.env, map, [this](Term key, Term value) {
      execution.held.insert(execution.held.end(), {key, value});
      return true;
    });
    return 2 * size;
  }

  Execution& execution;

 private:
  static constexpr int64_t kLongest = 400'000;

  int64_t deadline_;
  int depth_ = 0;
};

}  // namespace pelemay::runtime
