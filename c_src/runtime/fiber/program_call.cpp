// Takes a program's call from its entry, through its pauses, to its answer.
#include "backend/gpu/call/device_arrays.hpp"
#include "runtime/call/attempt.hpp"
#include "runtime/call/call.hpp"
#include "runtime/call/calls.hpp"
#include "runtime/parallel/parallel_state.hpp"
#include "runtime/terms/conversions.hpp"

namespace pelemay::nif {
namespace {

using Stop = Execution::Stop;

struct Run {
  Execution::Lease execution;
  Width width = Width::Word;
  bool profiling = false;
  bool may_partition = false;
  Attempt attempt;
  Stopwatch stopwatch;  // while it has no machine

  [[nodiscard]] bool is_partitioned() const { return attempt.threads() > 1 && may_partition; }
  [[nodiscard]] Program& program(const SiteHandle& handle) const {
    return is_partitioned() ? *handle.partitioned->programs[0] : *handle.program;
  }
};

bool may_partition(const SiteHandle& handle) {
  return handle.partitioned && !handle.uses_parallel_for;
}

bool is_ready_for_threads(SiteHandle& handle) {
  bool ready = true;
  for (size_t i = 0; may_partition(handle) && i < handle.partitioned->programs.size(); ++i)
    ready &= handle.partitioned->programs[i]->is_ready();
  return ready;
}

// The terms that a call was given, and passes through each of its pauses.
struct Call {
  Term site;
  Term inputs;
  Term run = 0;  // its resource, once it has paused
};

// Vectors are so fast that a little other work, which tasks could share, may take longer.
bool gains_most_by_sharing(const SiteHandle& handle, const Execution& execution) {
  return execution.spent_in_long_loops > (handle.partitioned ? execution.beam_time() / 16 * 15 : 0);
}

Term begin(ErlNifEnv* env, SiteHandle& handle, Call call, Run& run, Slice& slice);

Term begin_again(ErlNifEnv* env, SiteHandle& handle, Call call, Run& run, Slice& slice) {
  run.profiling = false;
  run.width = Width::Word;
  return begin(env, handle, call, run, slice);
}

Term end(ErlNifEnv* env, SiteHandle& handle, Call call, Run& run, Slice& slice) {
  Execution& execution = *run.execution;
  slice.estimate(Slice::Duration(execution.spent() / 2));
  slice.charge(env);
  const bool widens =
      execution.bailout.reason == BailoutReason::TooWide && run.width == Width::Word;
  const bool respecialises = run.profiling &&
                             (widens || execution.bailout.reason == BailoutReason::None) &&
                             run.program(handle).learn(execution.paths_taken, run.width);
  if (respecialises && !widens && !handle.forced)
    handle.is_profiling_too_slow = run.attempt.has_taken(execution.beam_time());
  if (respecialises || (execution.parallel && execution.parallel->respecialises) ||
      execution.bailout.reason == BailoutReason::Compiling)
    run.attempt.ignore_time();
  // So that its code for many threads is there by the first trial.
  constexpr int64_t kLongWork = 500'000;
  if (respecialises && !widens && execution.beam_time() > kLongWork && run.attempt.may_spread())
    is_ready_for_threads(handle);
  if (widens || execution.bailout.reason == BailoutReason::ProfileMiss) {
    run.profiling = !widens;
    if (widens) run.width = Width::Double;
    if (!widens) handle.profile_misses.increment();
    return begin(env, handle, call, run, slice);
  }
  const bool holds_too_much = execution.bailout.reason == BailoutReason::Garbage ||
                              execution.bailout.reason == BailoutReason::HeapLimit;
  if (execution.bailout.reason != BailoutReason::None && run.is_partitioned() && !holds_too_much &&
      !(handle.forces_threads && execution.bailout.reason == BailoutReason::Compiling)) {
    run.attempt.narrow();
    return begin_again(env, handle, call, run, slice);
  }

  // Its memory should not wait for a garbage collection, nor its claim on a core.
  const Run done = std::move(run);
  if (execution.bailout.reason != BailoutReason::None) {
    return done.attempt.bail_out(env, handle, execution.bailout.reason,
                                 done.program(handle).site().plan().line_of(execution.bailout));
  }
  if (execution.vector_iterations > 0) handle.vector_calls.increment();
  if (execution.used_blas) handle.blas_calls.increment();
  if (!handle.uses_parallel_for && gains_most_by_sharing(handle, execution))
    handle.uses_parallel_for = true;
  const int threads =
      execution.parallel && execution.parallel->was_used ? execution.parallel->threads : 1;
  return done.attempt.report(env, handle, answer_with_result(env, handle, execution.result),
                             {execution.beam_time(), threads, execution.stopwatch});
}

void go_parallel(const SiteHandle& handle, Run& run) {
  run.execution->parallel.reset(
      new ParallelState{handle.partitioned, run.attempt.threads(), handle.forces_threads});
}

// The paths that the profiling kernel has taken so far are enough to start on a specialised one.
Term abandon(ErlNifEnv* env, SiteHandle& handle, Run& run, BailoutReason why, Slice& slice) {
  slice.charge(env);
  const Run done = std::move(run);
  const bool respecialises =
      done.profiling && done.program(handle).learn(done.execution->paths_taken, done.width);
  if (respecialises && why == BailoutReason::Overdue) handle.is_profiling_too_slow = true;
  return done.attempt.bail_out(env, handle, why, 0, respecialises);
}

// What a call has done is lost when it is divided, so that waits until it is clearly a long one.
// After a profiling kernel the specialised one is wanted, and should not wait for those compiles.
bool is_worth_spreading(const Run& run) {
  const int slices = !run.may_partition ? 1 : run.profiling ? 128 : 4;
  return run.attempt.running() >= slices * Slice::kLong;
}

Term go_on(ErlNifEnv* env, SiteHandle& handle, Call call, Run& run, Stop stop, Slice& slice) {
  const Execution& execution = *run.execution;
  if (stop == Stop::Ended) return end(env, handle, call, run, slice);
  if (stop == Stop::Suspended && !execution.is_building && is_worth_spreading(run) &&
      run.attempt.spread(handle)) {
    if (run.may_partition) return begin_again(env, handle, call, run, slice);
    go_parallel(handle, run);
  }

  const BailoutReason bailout = run.attempt.suspend(
      handle, slice,
      stop == Stop::Upcall ? Timeline::Suspension::Upcall : Timeline::Suspension::Yield,
      execution.is_building ? std::nullopt : std::optional(execution.beam_time()));
  if (bailout != BailoutReason::None) return abandon(env, handle, run, bailout, slice);
  if (call.run == 0) call.run = SuspendedCall<Run>::make(env, handle, std::move(run));
  const Term suspended = enif_make_tuple4(env, call.site, call.inputs, call.run, execution.result);
  if (stop == Stop::Upcall) {
    slice.charge(env);
    return enif_make_tuple3(env, enif_make_atom(env, "upcall"), execution.request, suspended);
  }
  const std::array arguments = {suspended, hand_back()};
  enif_consume_timeslice(env, 100);
  const int flags = stop == Stop::SuspendedLong ? ERL_NIF_DIRTY_JOB_CPU_BOUND : 0;
  return enif_schedule_nif(env, "run_program", flags, resume_program, arguments.size(),
                           arguments.data());
}

Term begin(ErlNifEnv* env, SiteHandle& handle, Call call, Run& run, Slice& slice) {
  Program& program = run.program(handle);
  const Variant* variant = program.next(run.width, run.profiling);
  if (run.execution) run.stopwatch = run.execution->stopwatch;
  const bool is_coming = !variant->finished() || (run.profiling && handle.is_profiling_too_slow &&
                                                  program.is_being_specialised());
  const bool is_missing = is_coming || !variant->found.kernel;
  if (is_missing && run.is_partitioned() && (!is_coming || !handle.forces_threads)) {
    run.attempt.narrow();
    run.attempt.ignore_time();
    return begin_again(env, handle, call, run, slice);
  }
  if (is_missing) {
    const Run done = std::move(run);
    // Blocks have given this call up already, so only a forced one waits.
    const BailoutReason meanwhile =
        handle.blocks && !handle.forced ? BailoutReason::OddElement : BailoutReason::Compiling;
    return done.attempt.bail_out(env, handle, is_coming ? meanwhile : BailoutReason::NoKernel);
  }

  // The program reads these before its first pause.
  std::array<Term, kMaxCaptures + 1> inputs;
  Term rest = call.inputs;
  for (size_t i = 0; i <= handle.captures; ++i) {
    if (!PortableTerms::uncons(env, rest, inputs[i], rest)) return hand_back();
  }
  run.execution.reset();
  run.execution = Execution::lease();
  run.execution->budget.start(handle.memory_limit, !handle.forced);
  run.execution->stopwatch = run.stopwatch;
  if (run.profiling) run.execution->paths_taken.assign(program.instructions(), 0);
  if (run.attempt.threads() > 1) {
    go_parallel(handle, run);
    if (handle.uses_parallel_for) run.execution->parallel->kernel = variant->found.kernel;
  }
  run.execution->prepare(variant->found.kernel->entry, handle.terms, inputs, handle.atoms.data());
  return go_on(env, handle, call, run, run.execution->run(env, slice), slice);
}

Term enter(ErlNifEnv* env, const Term* argv, bool tries_device) noexcept {
  try {
    SiteHandle* handle = Resource<SiteHandle>::get(env, argv[0]);
    // A site with blocks has let this call through already.
    if (handle == nullptr || (!handle->blocks && handle->backoff.skips())) return hand_back();
    if (tries_device &&
        (handle->forces_device ? !handle->blocks
                               : handle->device && has_array_on_device(env, argv[1])))
      return Attempt().answer_for_a_device(env, "program");
    Run run;
    run.stopwatch.start();
    run.may_partition = may_partition(*handle);
    run.attempt.choose(env, *handle, hand_back(), argv[1],
                       handle->program_uses_threads() ? is_ready_for_threads : nullptr);
    if (run.attempt.leaves_it_to_the_beam()) return run.attempt.answer_for_the_beam(env, *handle);
    if (run.attempt.leaves_it_to_a_device()) return run.attempt.answer_for_a_device(env, "program");

    Slice slice;
    return begin(env, *handle, {argv[0], argv[1]}, run, slice);
  } catch (...) {
    return hand_back();
  }
}

}  // namespace

bool open_program_calls(ErlNifEnv* env) { return SuspendedCall<Run>::open_type(env, "run"); }

Term run_program(ErlNifEnv* env, int, const Term* argv) noexcept { return enter(env, argv, true); }

Term run_program_on_cpu(ErlNifEnv* env, int, const Term* argv) noexcept {
  return enter(env, argv, false);
}

Term resume_program(ErlNifEnv* env, int, const Term* argv) noexcept {
  try {
    int size = 0;
    const Term* suspended = nullptr;
    if (enif_get_tuple(env, argv[0], &size, &suspended) == 0 || size != 4) return hand_back();
    SiteHandle* handle = Resource<SiteHandle>::get(env, suspended[0]);
    Run* run = SuspendedCall<Run>::get(env, suspended[2], handle);
    if (run == nullptr || !run->execution || !run->execution->suspended_with(env, suspended[3]))
      return hand_back();

    Slice slice = run->attempt.resume();
    const Stop stop = run->execution->resume(env, suspended[3], argv[1], slice);
    return go_on(env, *handle, {suspended[0], suspended[1], suspended[2]}, *run, stop, slice);
  } catch (...) {
    return hand_back();
  }
}

}  // namespace pelemay::nif
