// With these builtins, a site's program splits a source into tasks, and takes their results in
// order.
#include "compiler/ir/formats.hpp"
#include "runtime/builtins/bits.hpp"
#include "runtime/parallel/parallel_state.hpp"

namespace pelemay::runtime {
namespace {

using namespace std::chrono_literals;
using Tag = Partition::Tag;

void open_source(Execution& execution, Partition& partition, Term source) {
  const auto of_bits = [&](Tag tag, const View& bits) {
    partition.tag = tag;
    partition.bits = bits;
    execution.lasting.unassigned = new_cell(execution.env, bits.owner, source);
  };
  if (partition.stride > 0) {
    of_bits(Tag::Bits, view_of(execution, source));
  } else if (InlineTerms::is_tuple(source)) {
    const auto range = read_range_tuple(execution.env, source);
    if (!range) execution.bail_out(BailoutReason::NotParallel);
    partition.tag = Tag::Range;
    partition.range = *range;
    partition.has_more = range->size() > 0;
  } else if (const auto array = open_array(execution, source, view_of)) {
    of_bits(Tag::Array, *array);
    partition.stride = ir::Format::of_element(array->opened - PELEMAY_ARRAY).size;
  } else {
    execution.lasting.unassigned = execution.lasting.unimported = source;
  }
}

Term next_of_range(Partition& partition, ErlNifEnv* env, int64_t& count) {
  const Wide left = partition.range.size();
  partition.has_more = left > count;
  count = static_cast<int64_t>(std::min<Wide>(count, left));
  const auto [first, last, step] = partition.range.take(count);
  return make_range(env, new_integer(env, first), new_integer(env, last), new_integer(env, step));
}

Term next_of_bits(Execution& execution, Partition& partition, TaskInput& task_input,
                  int64_t& count) {
  constexpr int64_t kMostBits = int64_t{8} * 256 << 10;
  const int64_t left = partition.bits.size() / partition.stride;
  count = std::min({count, left, std::max<int64_t>(kMostBits / partition.stride, 1)});
  partition.has_more = left > count;

  View part = partition.bits;
  part.owner = InlineTerms::head(execution.lasting.unassigned);
  part.to = partition.bits.from += count * partition.stride;
  const Term data = term_of(execution, part);
  if (partition.tag == Tag::Bits) return task_input.pack(execution, data);
  const Term array = InlineTerms::tail(execution.lasting.unassigned);
  return task_input.pack(execution,
                         put_in_map(execution, array, enif_make_atom(execution.env, "data"), data));
}

Term next_of_list(Execution& execution, Partition& partition, TaskInput& task_input,
                  int64_t& count) {
  Term& list = execution.lasting.unassigned;
  const Term part = task_input.pack_elements(execution, list, count);
  partition.has_more = InlineTerms::is_cell(list);
  if (!partition.has_more && list != kNil) execution.bail_out(BailoutReason::NotParallel);
  return part;
}

std::unique_ptr<ProgramTask> next_task(Execution& execution, Partition& partition) {
  execution.stopwatch->enter(Phase::Reading);
  execution.yield_if_due();
  const auto start = Turn::Clock::now();
  partition.being_packed = std::make_unique<ProgramTask>(partition.shared);
  ProgramTask& task = *partition.being_packed;
  int64_t& count = task.elements = partition.tasks.task_size();
  task.part = partition.tag == Tag::Range ? next_of_range(partition, task.task_input.env, count)
              : partition.tag == Tag::List
                  ? next_of_list(execution, partition, task.task_input, count)
                  : next_of_bits(execution, partition, task.task_input, count);
  task.packing = Turn::Clock::now() - start;
  execution.stopwatch->enter(Phase::Kernel);
  return std::move(partition.being_packed);
}

// The site's feedback would find this out too, but only once a call that may be very long has
// ended.
bool is_futile(const ParallelState& parallel) {
  constexpr int64_t kPatience = 8;
  return !parallel.is_forced &&
         ((parallel.partitions > kPatience && parallel.in_tasks < parallel.partitions * 20us) ||
          (parallel.passing > 200us && parallel.passing > parallel.in_tasks));
}

}  // namespace

namespace builtins {

Pair partition(Execution& execution, Term source, Term captures, Term number, Term stride) {
  ParallelState& parallel = *execution.parallel;
  // The code that takes a task's result may recurse to here.
  if (parallel.partition || is_futile(parallel)) execution.bail_out(BailoutReason::NotParallel);
  execution.stopwatch->enter(Phase::Reading);
  Partition& partition = parallel.partition.emplace(parallel.threads);
  ++parallel.partitions;
  parallel.was_used = true;
  partition.stride = InlineTerms::value_of(stride);
  open_source(execution, partition, source);

  ProgramTask::Shared& shared = *partition.shared;
  shared.partitioned = parallel.partitioned;
  shared.program = parallel.partitioned->programs.at(1 + InlineTerms::value_of(number)).get();
  shared.captures = shared.task_input.pack(execution, captures);
  execution.lasting.captures = captures;
  if (parallel.partitions > 1)
    parallel.passing += std::chrono::nanoseconds(shared.task_input.cost());
  execution.stopwatch->enter(Phase::Kernel);
  return kNil;
}

Pair await_task(Execution& execution) {
  Partition& partition = *execution.parallel->partition;
  const auto make = [&] { return partition.has_more ? next_task(execution, partition) : nullptr; };
  partition.oldest = partition.tasks.next_result(make, waiter(execution, partition.tasks));
  return partition.oldest != nullptr ? 1 : 0;
}

Pair take_task(Execution& execution) {
  ParallelState& parallel = *execution.parallel;
  Partition& partition = *parallel.partition;
  ProgramTask& task = *partition.oldest;
  parallel.respecialises |= task.respecialises;
  parallel.in_tasks += task.took;
  if (task.bailout != BailoutReason::None) execution.bail_out(task.bailout);
  if (partition.has_more && is_futile(parallel)) execution.bail_out(BailoutReason::NotParallel);

  const auto start = Turn::Clock::now();
  const Term result = import_result(execution, task, partition.shared->captures);
  parallel.passing += task.packing + (Turn::Clock::now() - start);
  execution.count_work_of(*task.execution);
  for (int64_t i = 0; partition.tag == Tag::List && i < task.elements; ++i)
    execution.lasting.unimported = InlineTerms::tail(execution.lasting.unimported);
  return result;
}

Pair end_partition(Execution& execution) {
  execution.parallel->partition.reset();
  execution.lasting.unassigned = execution.lasting.unimported = execution.lasting.captures = kNil;
  return kNil;
}

}  // namespace builtins
}  // namespace pelemay::runtime
