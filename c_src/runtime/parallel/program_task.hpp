// A program task runs one part of a source through a task's program. It has an execution and an
// environment of its own, in which no term moves.
#pragma once

#include "jit/program.hpp"
#include "runtime/parallel/task_input.hpp"

namespace pelemay::runtime {

// A partitioned program is a site's code for many threads.
struct PartitionedProgram {
  std::vector<std::unique_ptr<Program>> programs;  // the caller's, and then the tasks'
  std::vector<Term> atoms;
  TermFacts terms;
  size_t memory_limit = 0;  // for each task
};

class ProgramTask : public Task {
 public:
  // The tasks of one source have this in common.
  struct Shared {
    std::shared_ptr<const PartitionedProgram> partitioned;
    Program* program = nullptr;
    TaskInput task_input;
    Term captures = 0;
    std::atomic<Width> width = Width::Word;
  };

  explicit ProgramTask(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}

  bool advance(const Turn& turn) noexcept override;
  // `is_input` tells a part of the copies that the task was given from one that it made.
  [[nodiscard]] bool is_input(Term term) const {
    return task_input.holds(term) || shared_->task_input.holds(term);
  }

  TaskInput task_input;
  Term part = 0;
  std::chrono::nanoseconds packing{};
  // Once the task has ended, `execution` has its result, or else `bailout` says why there is none.
  Execution::Lease execution;
  BailoutReason bailout = BailoutReason::None;
  bool respecialises = false;

 private:
  std::shared_ptr<Shared> shared_;
  const OwnedEnv heap_ = new_env();
  Width width_ = Width::Word;
  bool profiling_ = false;
};

// `import_result` copies the task's result onto the caller's heap, and spoils it. It bails out on
// a value that would not share what it does on one thread. `captures` are the task's copies. It is
// in importer.cpp.
Term import_result(Execution& caller, ProgramTask& task, Term captures);

}  // namespace pelemay::runtime
