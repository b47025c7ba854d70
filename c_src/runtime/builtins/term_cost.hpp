// These functions tell how long the VM takes over a term. The VM's functions can neither suspend
// nor stop half way, so their time must be known beforehand, or measured.
#pragma once

#include <algorithm>
#include <chrono>

#include "runtime/builtins/builtins.hpp"

namespace pelemay::runtime {

enum class Use : uint8_t {
  Reading,  // to compare it or to hash it
  Copying,  // for another thread
};

// `cost_of` estimates the nanoseconds. It returns nothing if they are more than `most` or cannot be
// seen, and it takes no longer than `most` itself.
std::optional<int64_t> cost_of(Execution& execution, Term term, Use use, int64_t most);

// Most keys are atoms, short strings or small tuples and lists of such, which can be told without a
// walk.
[[gnu::always_inline]] inline bool is_plainly_cheap(const Execution& execution, Term term) {
  constexpr size_t kMostFields = 4;
  constexpr int kMostCells = 16;
  const auto is_leaf = [&](Term part) {
    return InlineTerms::is_immediate(part) || execution.facts.sub_binaries.is_on_heap(part) ||
           InlineTerms::is_float(part);
  };
  if (is_leaf(term)) return true;
  if (Term head = 0; InlineTerms::uncons(nullptr, term, head, term)) {
    for (int cells = 1; cells < kMostCells && is_leaf(head); ++cells) {
      if (!InlineTerms::uncons(nullptr, term, head, term)) return is_leaf(term);
    }
    return false;
  }
  return InlineTerms::is_tuple(term) && InlineTerms::fields(term).size() <= kMostFields &&
         std::ranges::all_of(InlineTerms::fields(term), is_leaf);
}

// `counted` runs `work`, in which the VM may read all of `term` as it would for plain Elixir, and
// counts its time. Only a costly term repays two readings of the clock.
template <typename Work>
int counted(Execution& execution, Term term, const Work& work) {
  using Clock = std::chrono::steady_clock;
  constexpr int64_t kCheap = 100;
  if (is_plainly_cheap(execution, term)) return work();
  if (const auto cost = cost_of(execution, term, Use::Reading, kCheap)) {
    execution.count({*cost, *cost});
    return work();
  }
  const Clock::time_point start = Clock::now();
  const int result = work();
  // This much makes a yield due. Any more may be time in which the thread did not run at all.
  constexpr int64_t kMostCounted = 128'000;
  const int64_t time =
      std::min<int64_t>(std::chrono::nanoseconds(Clock::now() - start).count(), kMostCounted);
  execution.count({time + kCheap, time});
  return result;
}

}  // namespace pelemay::runtime
