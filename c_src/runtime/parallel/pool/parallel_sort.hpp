#pragma once

#include "runtime/parallel/pool/task_group.hpp"
#include "support/rank_sort.hpp"

namespace pelemay {

// As `sort_ranks`. The caller deals the entries out by their highest digits, and the task group
// sorts each share. `await_oldest` returns once the task group's oldest task has ended.
void sort_in_task_group(TaskGroup& task_group, std::span<Ranked> entries, std::span<Ranked> spare,
                        const Pacer& pacer, const std::function<void()>& await_oldest);

}  // namespace pelemay
