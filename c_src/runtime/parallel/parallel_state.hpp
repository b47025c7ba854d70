// The parallel state is what a program that runs on many threads owns besides its execution. It
// cannot be on the fiber, which is never unwound.
#pragma once

#include <unordered_map>

#include "runtime/builtins/bits.hpp"
#include "runtime/builtins/blas.hpp"
#include "runtime/call/requests.hpp"
#include "runtime/parallel/pool/parallel_sort.hpp"
#include "runtime/parallel/program_task.hpp"
#include "runtime/terms/range.hpp"

namespace pelemay::runtime {

// A partition is a source that is being split into tasks.
struct Partition {
  enum class Tag : uint8_t { List, Range, Bits, Array };

  explicit Partition(int threads) : tasks(threads) {}

  TaskGroup tasks;
  std::shared_ptr<ProgramTask::Shared> shared = std::make_shared<ProgramTask::Shared>();
  std::unique_ptr<ProgramTask> being_packed;
  ProgramTask* oldest = nullptr;  // from `await_task` until `take_task` has imported its result
  Tag tag = Tag::List;
  bool has_more = true;
  RangeFields range;
  View bits{};  // Its owner is at the head of the lasting root `unassigned`.
  int64_t stride = 0;
};

// A multiplication is a product of matrices in progress. It has a task group even on one thread.
struct Multiplication {
  MatrixProduct product;
  std::optional<TaskGroup> tasks;
};

// The tasks of a parallel for have this in common.
struct ParallelFor {
  std::atomic<int64_t> failed_at = INT64_MAX;  // no later iteration is wanted
  std::unique_ptr<Execution> orphan;           // the execution of a killed caller
};

struct ParallelState {
  // A loop of more iterations than this may be shared. Each takes a byte or more of what it reads.
  static constexpr int64_t kLeastShared = 4096;

  // `leave_to_workers` returns whether workers may still be in the execution's memory. The last of
  // them then deletes it.
  bool leave_to_workers(Execution* execution);

  std::shared_ptr<const PartitionedProgram> partitioned;  // null if the program has no partition
  int threads = 1;
  bool is_forced = false;

  std::optional<Partition> partition;
  std::unique_ptr<ParallelSort> sort;
  std::unordered_map<Term, Term> originals;  // by their copies, while a result is imported

  // This is the program's code, if its loops may be shared.
  std::shared_ptr<const Kernel> kernel;
  OwnedEnv pins{nullptr, enif_free_env};  // the binaries of the loop that is shared
  std::shared_ptr<ParallelFor> iterations;

  bool was_used = false;
  bool respecialises = false;
  int64_t partitions = 0;
  // These are the caller's time in passing tasks to and fro, and all threads' time in running them.
  std::chrono::nanoseconds passing{};
  std::chrono::nanoseconds in_tasks{};
};

// A program waits for a task group with this. It takes a turn at the tasks, or else sleeps until it
// is needed, and so may suspend.
inline auto waiter(Execution& execution, TaskGroup& tasks) {
  return [&execution, &tasks] {
    if (!tasks.help())
      execution.upcall(wait_request(execution.env, tasks.queue(), &TaskQueue::when_needed));
    execution.yield_if_due();
    return true;
  };
}

}  // namespace pelemay::runtime
