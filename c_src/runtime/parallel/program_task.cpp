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
  for (;; machine.reset()) {
    if (!machine) {
      width_ = shared_->width;
      const Variant* variant = program.next(width_, profiling_);
      if (!variant->settled() || !variant->found.kernel) {
        bailout = variant->settled() ? BailoutReason::NoKernel : BailoutReason::Compiling;
        return true;
      }
      inputs_ = {part, shared_->captures};
      machine = Machine::lease();
      machine->budget.start(partitioned.memory_limit);
      if (profiling_) machine->paths_taken.assign(program.instructions(), 0);
      machine->prepare(variant->found.kernel->entry, partitioned.terms, inputs_,
                       partitioned.atoms.data());
    }
    if (machine->take_turn(task_input.env, turn) != Machine::Stop::Ended) return false;

    const bool widens = machine->status == PELEMAY_TOO_WIDE && width_ == Width::Word;
    if (profiling_ && (widens || machine->status == PELEMAY_DONE))
      respecialises |= program.learn(machine->paths_taken, width_);
    if (widens) shared_->width = Width::Double;
    profiling_ = machine->status == PELEMAY_PROFILE_MISS;
    if (widens || profiling_) continue;
    if (machine->status != PELEMAY_DONE) bailout = BailoutReason::Raises;
    return true;
  }
}

}  // namespace pelemay::nif
