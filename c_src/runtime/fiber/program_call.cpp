// A program call runs a site's program in an Execution. It starts again on another kernel after a
// profile miss or an overflow, and on one thread after a failure on many.
#include "runtime/call/call.hpp"
#include "runtime/parallel/parallel_state.hpp"

namespace pelemay::runtime {
namespace {

bool may_partition(const SiteHandle& handle) {
  return handle.partitioned && !handle.uses_parallel_for;
}

bool is_ready_for_threads(SiteHandle& handle) {
  bool ready = true;
  for (size_t i = 0; may_partition(handle) && i < handle.partitioned->programs.size(); ++i)
    ready &= handle.partitioned->programs[i]->is_ready();
  return ready;
}

bool has_array_on_device(ErlNifEnv* env, Term inputs) {
  if (device_array_test.load(std::memory_order_relaxed) == nullptr) return false;
  for (Term input = 0; PortableTerms::uncons(env, inputs, input, inputs);) {
    if (is_array_on_device(env, input)) return true;
  }
  return false;
}

class ProgramCall final : public Call {
 public:
  using Call::Call;

  Stop advance(Activation& now) override {
    if (!execution_) return start(now);
    return execution_->restore_roots(now) ? run(now) : now.end(hand_back);
  }

  // The profile so far is enough to start on a specialised kernel.
  Term abandon(ErlNifEnv* env, BailoutReason why) override {
    const bool respecialises = profiling_ && program().learn(execution_->paths_taken, width_);
    if (respecialises && why == BailoutReason::Overdue) handle.is_profiling_too_slow = true;
    return attempt.bail_out(env, why, 0, respecialises);
  }

  [[nodiscard]] std::optional<int64_t> work_so_far() const override {
    return execution_->beam_time();
  }

 private:
  [[nodiscard]] bool is_partitioned() const { return attempt.threads() > 1 && may_partition_; }
  [[nodiscard]] Program& program() const {
    return is_partitioned() ? *handle.partitioned->programs[0] : *handle.program;
  }

  [[nodiscard]] std::atomic<int64_t>& lasting_words() const {
    return handle.lasting_words[attempt.size()];
  }

  Stop start(Activation& now) {
    const Variant* variant = program().next(width_, profiling_);
    const bool is_coming = !variant->finished() || (profiling_ && handle.is_profiling_too_slow &&
                                                    program().is_being_specialised());
    if (is_coming || !variant->found.kernel) return without_kernel(now, is_coming);

    execution_.reset();
    execution_ = Execution::lease();
    execution_->budget.start(handle.memory_limit);
    if (profiling_) execution_->paths_taken.assign(program().instructions(), 0);
    if (attempt.threads() > 1) {
      go_parallel();
      if (handle.uses_parallel_for) execution_->parallel->kernel = variant->found.kernel;
    }
    execution_->prepare(variant->found.kernel->entry, handle.terms, now.inputs, handle.atoms.data(),
                        false);
    if (execution_->input_count() <= handle.captures) return now.end(hand_back);
    execution_->expect(lasting_words());
    now.root = hand_back;
    return run(now);
  }

  // The number of threads has changed, and with it perhaps the program.
  Stop start_afresh(Activation& now) {
    profiling_ = false;
    width_ = Width::Word;
    return start(now);
  }

  Stop without_kernel(Activation& now, bool is_coming) {
    if (is_partitioned() && (!is_coming || !handle.forces_threads)) {
      attempt.use_one_thread();
      attempt.ignore_time();
      return start_afresh(now);
    }
    // The site's block kernel has given this call up already, so only a forced call waits.
    const BailoutReason meanwhile =
        handle.blocks && !handle.forced ? BailoutReason::NeedsProgram : BailoutReason::Compiling;
    return now.end(attempt.bail_out(now.env, is_coming ? meanwhile : BailoutReason::NoKernel));
  }

  void go_parallel() {
    execution_->parallel.reset(
        new ParallelState{handle.partitioned, attempt.threads(), handle.forces_threads});
  }

  Stop run(Activation& now) {
    const Stop stop = execution_->run(now, attempt.stopwatch);
    if (stop == Stop::Ended) return end(now);
    // Partitioning loses what the call has done, so it waits until the call is clearly a long one.
    // After a profiling kernel it waits longer, so that its compiles do not delay the specialised
    // one.
    const int slices = !may_partition_ ? 1 : profiling_ ? 128 : 4;
    if (attempt.running() >= slices * Slice::kLong && attempt.threads() == 1 &&
        attempt.add_threads()) {
      if (may_partition_) return start_afresh(now);
      go_parallel();
    }
    return stop;
  }

  void learn(BailoutReason why, bool widens) {
    constexpr int64_t kLongWork = 500'000;
    const bool respecialises = profiling_ && (widens || why == BailoutReason::None) &&
                               program().learn(execution_->paths_taken, width_);
    if (respecialises && !widens) {
      const int64_t work = execution_->beam_time();
      if (!handle.forced) handle.is_profiling_too_slow = attempt.has_taken(work);
      // Asking starts the compiles, so that the code for many threads is there by its first trial.
      if (work > kLongWork && attempt.may_add_threads()) is_ready_for_threads(handle);
    }
    if (respecialises || why == BailoutReason::Compiling ||
        (execution_->parallel && execution_->parallel->respecialises))
      attempt.ignore_time();
  }

  Stop end(Activation& now) {
    now.slice.estimate(Slice::Duration(execution_->spent() / 2));
    const BailoutReason why = execution_->bailout.reason;
    const bool widens = why == BailoutReason::TooWide && width_ == Width::Word;
    learn(why, widens);
    if (why == BailoutReason::None) return now.end(succeed(now.env));

    if (widens || why == BailoutReason::ProfileMiss) {
      profiling_ = !widens;
      if (widens) width_ = Width::Double;
      if (!widens) handle.profile_misses.increment();
      return start(now);
    }
    const bool is_final = why == BailoutReason::HeapLimit ||
                          (why == BailoutReason::Compiling && handle.forces_threads);
    if (is_partitioned() && !is_final) {
      attempt.use_one_thread();
      return start_afresh(now);
    }
    const int line = program().site().plan().line_of(execution_->bailout);
    return now.end(attempt.bail_out(now.env, why, line));
  }

  Term succeed(ErlNifEnv* env) {
    const Execution& done = *execution_;
    const int64_t used = done.heap.allocated();
    if (const auto words = done.heap.lasting(); words || used < lasting_words() / 2)
      lasting_words().store(words.value_or(used), std::memory_order_relaxed);
    if (done.used_blas) handle.blas_calls.increment();
    // Vector loops are so fast that a little other work, which a partition would share too, may
    // take longer than they do.
    const int64_t nearly_all = handle.partitioned ? done.beam_time() / 16 * 15 : 0;
    if (!handle.uses_parallel_for && done.spent_in_long_loops > nearly_all)
      handle.uses_parallel_for = true;
    const int threads = done.parallel && done.parallel->was_used ? done.parallel->threads : 1;
    return attempt.succeed(env, done.result, done.beam_time(), threads, done.vector_iterations > 0);
  }

  Execution::Lease execution_;
  Width width_ = Width::Word;
  bool profiling_ = false;
  bool may_partition_ = may_partition(handle);
};

}  // namespace

Term start_program_call(ErlNifEnv* env, SiteHandle& handle, const Term* argv, bool tries_device) {
  // A site with a block kernel has let this call through already.
  if (!handle.blocks && handle.backoff.skips()) return hand_back;
  ProgramCall call(handle);
  if (tries_device &&
      (handle.forces_device ? !handle.blocks : handle.device && has_array_on_device(env, argv[1])))
    return call.attempt.redirect(env, "program");
  if (!handle.terms.inline_terms) return call.attempt.bail_out(env, BailoutReason::UnknownLayout);
  call.attempt.choose(env, hand_back, argv[1],
                      handle.program_uses_threads() ? is_ready_for_threads : nullptr);
  if (!call.attempt.runs_on_cpu()) return call.attempt.redirect(env, "program");
  return drive(call, {env, argv[0], argv[1], hand_back});
}

}  // namespace pelemay::runtime
