#include "runtime/parallel/program_task.hpp"

namespace pelemay::nif {

bool ProgramTask::advance(const Turn& turn) noexcept {
  try {
    return work(turn);
  } catch (const std::exception&) {
    bailout = BailoutReason::OutOfMemory;
    return true;
  }
}

bool ProgramTask::work(const Turn& turn) {
  Program& program = *shared_->program;
  const PartitionedProgram& partitioned = *shared_->partitioned;
  for (;; execution.reset()) {
    if (!execution) {
      width_ = shared_->width;
      const Variant* variant = program.next(width_, profiling_);
      if (!variant->finished() || !variant->found.kernel) {
        bailout = variant->finished() ? BailoutReason::NoKernel : BailoutReason::Compiling;
        return true;
      }
      inputs_ = {part, shared_->captures};
      execution = Execution::lease();
      execution->budget.start(partitioned.memory_limit);
      if (profiling_) execution->paths_taken.assign(program.instructions(), 0);
      execution->prepare(variant->found.kernel->entry, partitioned.terms, inputs_,
                         partitioned.atoms.data());
    }
    if (execution->take_turn(task_input.env, turn) != Execution::Stop::Ended) return false;

    const bool widens =
        execution->bailout.reason == BailoutReason::TooWide && width_ == Width::Word;
    if (profiling_ && (widens || execution->bailout.reason == BailoutReason::None))
      respecialises |= program.learn(execution->paths_taken, width_);
    if (widens) shared_->width = Width::Double;
    profiling_ = execution->bailout.reason == BailoutReason::ProfileMiss;
    if (widens || profiling_) continue;
    if (execution->bailout.reason != BailoutReason::None) bailout = BailoutReason::Raises;
    return true;
  }
}

}  // namespace pelemay::nif
