#include "runtime/parallel/program_task.hpp"

namespace pelemay::runtime {

bool ProgramTask::advance(const Turn& turn) noexcept try {
  Program& program = *shared_->program;
  const PartitionedProgram& partitioned = *shared_->partitioned;
  for (;; execution.reset()) {
    if (!execution) {
      enif_clear_env(heap_.get());
      width_ = shared_->width;
      const Variant* variant = program.next(width_, profiling_);
      if (!variant->finished() || !variant->found.kernel) {
        bailout = variant->finished() ? BailoutReason::NoKernel : BailoutReason::Compiling;
        return true;
      }
      execution = Execution::lease();
      execution->budget.start(partitioned.memory_limit);
      if (profiling_) execution->paths_taken.assign(program.instructions(), 0);
      execution->prepare(variant->found.kernel->entry, partitioned.terms,
                         enif_make_list2(heap_.get(), part, shared_->captures),
                         partitioned.atoms.data(), true);
    }
    if (!execution->take_turn(heap_.get(), turn)) return false;

    const BailoutReason why = execution->bailout.reason;
    const bool widens = why == BailoutReason::TooWide && width_ == Width::Word;
    if (profiling_ && (widens || why == BailoutReason::None))
      respecialises |= program.learn(execution->paths_taken, width_);
    if (widens) shared_->width = Width::Double;
    profiling_ = why == BailoutReason::ProfileMiss;
    if (widens || profiling_) continue;
    // The caller runs the call again on one thread, which finds the reason to report.
    if (why != BailoutReason::None) bailout = BailoutReason::NotParallel;
    return true;
  }
} catch (const std::exception&) {
  bailout = BailoutReason::OutOfMemory;
  return true;
}

}  // namespace pelemay::runtime
