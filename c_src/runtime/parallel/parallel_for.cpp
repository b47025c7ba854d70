// `parallel_for` is the builtin that runs a long vector loop. Unlike other tasks, its tasks work in
// the caller's own memory: they read its binaries, and each writes its part of the result.
#include "runtime/builtins/builtins.hpp"
#include "runtime/parallel/parallel_state.hpp"

namespace pelemay::runtime {
namespace {

// A stretch is the iterations from `next` to `end`, which run a step at a time.
struct Stretch {
  const PelemayParallelFor& iterations;
  int64_t next;
  int64_t end;

  // `run_a_while` returns whether there is more to do, which is not so after a check has failed.
  // One step of a light loop is over too soon to repay reading the clock.
  bool run_a_while() {
    constexpr int64_t kWhileOnTheBeam = 1'000'000;
    for (const int64_t start = next; next < end;) {
      if ((next - start) * iterations.cost > kWhileOnTheBeam) return true;
      const int64_t to = std::min(next + iterations.step, end);
      if (iterations.code(&iterations, next, to) == 0) break;
      next = to;
    }
    return false;
  }
};

struct LoopTask : Task {
  LoopTask(Stretch part, std::shared_ptr<ParallelFor> all)
      : stretch(part), shared(std::move(all)) {}

  bool advance(const Turn& turn) noexcept override {
    while (stretch.run_a_while()) {
      if (shared->failed_at < stretch.next) return true;
      if (turn.is_over()) return false;
    }
    if (stretch.next < stretch.end) shared->failed_at = stretch.next;
    return true;
  }

  Stretch stretch;
  std::shared_ptr<ParallelFor> shared;
};

// A short loop has one task a thread, whose data may then still be in that core's cache.
int64_t iterations_of_a_task(int64_t count, int64_t step, int threads) {
  constexpr int64_t kWholeVectors = 256;
  constexpr int64_t kMostSteps = 16;
  const int64_t share = (count / threads / kWholeVectors + 1) * kWholeVectors;
  return std::clamp(share, step / 2, kMostSteps * step);
}

// The caller waits for every task, even after one has failed, since the program then writes there
// itself.
int64_t run_in_task_group(Execution& execution, const PelemayParallelFor& iterations,
                          int64_t count) {
  ParallelState& parallel = *execution.parallel;
  parallel.was_used = true;
  parallel.iterations = std::make_shared<ParallelFor>();
  if (!execution.loop_tasks || execution.loop_tasks->threads() != parallel.threads)
    execution.loop_tasks.emplace(parallel.threads);
  TaskGroup& tasks = *execution.loop_tasks;
  const int64_t size = iterations_of_a_task(count, iterations.step, parallel.threads);

  int64_t added = 0;
  int64_t done = 0;
  bool holds = true;
  const auto make = [&]() -> std::unique_ptr<LoopTask> {
    if (!holds || added == count) return nullptr;
    const int64_t first = std::exchange(added, std::min(added + size, count));
    return std::make_unique<LoopTask>(Stretch{iterations, first, added}, parallel.iterations);
  };
  while (const LoopTask* task = tasks.next_result(make, waiter(execution, tasks))) {
    if (holds) done = task->stretch.next;
    holds &= task->stretch.next == task->stretch.end;
  }

  parallel.iterations.reset();
  return done;
}

// Every store that the loop reads or writes has its owner among the roots. Copies of those keep the
// bytes from being freed under the workers if the caller is killed.
bool pin_owners(Execution& execution, ParallelState& parallel) {
  parallel.pins = new_env();
  return std::ranges::all_of(std::span(execution.roots, execution.root_count), [&](Term root) {
    if (root == 0 || enif_is_binary(execution.env, root) == 0) return true;
    const auto extent = execution.facts.sub_binaries.extent_of(root);
    if (extent && !extent->aligned) return true;
    ErlNifBinary own;
    ErlNifBinary copy;
    enif_inspect_binary(execution.env, root, &own);
    enif_inspect_binary(parallel.pins.get(), enif_make_copy(parallel.pins.get(), root), &copy);
    return own.size <= kLargestHeapBinary || copy.data == own.data;
  });
}

int64_t run_alone(Execution& execution, const PelemayParallelFor& iterations, int64_t count) {
  Stretch all{iterations, 0, count};
  while (all.run_a_while()) execution.yield_if_due();
  return all.next;
}

}  // namespace

bool ParallelState::leave_to_workers(Execution* execution) {
  const std::shared_ptr<ParallelFor> shared = std::move(iterations);
  if (!shared) return false;
  execution->loop_tasks.reset();
  shared->orphan.reset(execution);
  return true;
}

Pair builtins::parallel_for(Execution& execution, Word address, Word iteration_count) {
  const auto& iterations = *std::bit_cast<const PelemayParallelFor*>(address);
  const auto count = static_cast<int64_t>(iteration_count);
  const bool shares = execution.parallel && execution.parallel->kernel &&
                      count > ParallelState::kLeastShared &&
                      pin_owners(execution, *execution.parallel);
  const int64_t done = (shares ? run_in_task_group : run_alone)(execution, iterations, count);
  if (shares) execution.parallel->pins.reset();
  execution.spent_in_long_loops += done * iterations.cost;
  return done;
}

}  // namespace pelemay::runtime
