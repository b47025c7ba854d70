// A parallel sort orders entries as `sort_ranks` does. The caller splits them into buckets by their
// highest digits, and a task sorts each bucket.
#pragma once

#include "runtime/parallel/pool/task_group.hpp"
#include "support/rank_sort.hpp"

namespace pelemay::runtime {

// `pacer` and `wait` may never return, so this object owns all that the sort allocates.
struct ParallelSort {
  // `wait` is as for `TaskGroup::next_result`, but must not give up.
  void run(std::span<Ranked> entries, std::span<Ranked> spare, const Pacer& pacer,
           const std::function<bool()>& wait);

  // A bucket's entries belong in the result from `start` on.
  struct Bucket {
    std::span<Ranked> entries, spare;
    size_t start;
  };

  TaskGroup tasks;
  std::vector<Bucket> buckets;  // those that no task has yet
};

}  // namespace pelemay::runtime
