#pragma once

#include "runtime/parallel/program_task.hpp"

namespace pelemay::nif {

// The task's result, copied into the caller's memory. It may pause, and bails out on a value that
// would not share what it does on one thread.
Cell import_result(Execution& caller, ProgramTask& task, TaskInput& captures);

}  // namespace pelemay::nif
