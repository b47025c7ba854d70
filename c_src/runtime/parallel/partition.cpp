// With these builtins, a site's program splits a source into tasks, and takes their results in
// order.
#include "compiler/ir/formats.hpp"
#include "runtime/builtins/bits.hpp"
#include "runtime/parallel/parallel_state.hpp"

namespace pelemay::runtime {
namespace {

using namespace std::chrono_literals;
using Tag = Partition::Tag;

void open_source(Execution& execution, Partition& partition, Cell source) {
  if (partition.stride > 0) {
    partition.tag = Tag::Bits;
    partition.bits = bits_of(builtins::open_bits(execution, source));
  } else if (is_object(source, PELEMAY_TUPLE)) {
    const auto field = [&](int index) {
      if (cells_of(source)[index].tag != PELEMAY_INTEGER)
        execution.bail_out(BailoutReason::NotParallel);
      return as_integer(cells_of(source)[index]);
    };
    partition.tag = Tag::Range;
    partition.range = {field(0), field(1), field(2)};
    partition.has_more = partition.range.size() > 0;
  } else if (const auto array = open_array(execution, source, builtins::open_bits)) {
    partition.tag = Tag::Array;
    partition.bits = bits_of({PELEMAY_OBJECT, array->word});
    partition.stride = ir::Format::of_element(static_cast<int>(array->tag - PELEMAY_ARRAY)).size;
    partition.array_type = execution.keep(
        builtins::find(execution, source, term_cell(enif_make_atom(execution.env, "type"))));
  } else {
    execution.unassigned = execution.unimported = source;
  }
}

Term next_of_range(Partition& partition, ErlNifEnv* env, int64_t& count) {
  const Wide left = partition.range.size();
  partition.has_more = left > count;
  count = static_cast<int64_t>(std::min<Wide>(count, left));
  const auto [first, last, step] = partition.range.take(count);
  return make_map(env, {{"__struct__", enif_make_atom(env, "Elixir.Range")},
                        {"first", enif_make_int64(env, first)},
                        {"last", enif_make_int64(env, last)},
                        {"step", enif_make_int64(env, step)}});
}

Term next_of_bits(Execution& execution, Partition& partition, TaskInput& task_input,
                  int64_t& count) {
  constexpr int64_t kMostBits = int64_t{8} * 256 << 10;
  PelemayBits& bits = partition.bits;
  const int64_t left = (bits.to - bits.from) / partition.stride;
  count = std::min({count, left, std::max<int64_t>(kMostBits / partition.stride, 1)});
  partition.has_more = left > count;

  auto* const cells = new_object(execution, 2);
  new (cells) PelemayBits{bits.from, bits.from + count * partition.stride, bits.store};
  bits.from += count * partition.stride;
  const Term data = task_input.pack(execution, object_cell(cells, PELEMAY_BITS));
  if (partition.tag == Tag::Bits) return data;
  return make_map(task_input.env,
                  {{"__struct__", enif_make_atom(task_input.env, "Elixir.Pelemay.Array")},
                   {"type", task_input.pack(execution, partition.array_type)},
                   {"data", data}});
}

Term next_of_list(Execution& execution, Partition& partition, TaskInput& task_input,
                  int64_t& count) {
  Cell& list = execution.unassigned;
  const Term part = task_input.pack_elements(execution, list, count);
  // The original list is consulted only once this task is the oldest, and so is at its front.
  task_input.remember(execution.unimported, part);
  partition.has_more = uncons(execution, list).is_cell;
  if (!partition.has_more && !is_empty_list(execution, list))
    execution.bail_out(BailoutReason::NotParallel);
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

Cell partition(Execution& execution, Cell source, Cell captures, Cell number, Cell stride) {
  ParallelState& parallel = *execution.parallel;
  // The code that takes a task's result may recurse to here.
  if (parallel.partition || is_futile(parallel)) execution.bail_out(BailoutReason::NotParallel);
  execution.stopwatch->enter(Phase::Reading);
  Partition& partition = parallel.partition.emplace(parallel.threads);
  ++parallel.partitions;
  parallel.was_used = true;
  partition.stride = as_integer(stride);
  open_source(execution, partition, source);

  ProgramTask::Shared& shared = *partition.shared;
  shared.partitioned = parallel.partitioned;
  shared.program = parallel.partitioned->programs.at(1 + number.word).get();
  shared.captures = shared.task_input.pack(execution, captures);
  partition.captures = execution.keep(captures);
  execution.handles.hold_all();
  shared.task_input.remember(partition.captures, shared.captures);
  if (parallel.partitions > 1)
    parallel.passing += std::chrono::nanoseconds(shared.task_input.cost());
  execution.stopwatch->enter(Phase::Kernel);
  return {};
}

Cell await_task(Execution& execution) {
  Partition& partition = *execution.parallel->partition;
  const auto make = [&] { return partition.has_more ? next_task(execution, partition) : nullptr; };
  partition.oldest = partition.tasks.next_result(make, waiter(execution, partition.tasks));
  return integer_cell(partition.oldest != nullptr ? 1 : 0);
}

Cell take_task(Execution& execution) {
  ParallelState& parallel = *execution.parallel;
  Partition& partition = *parallel.partition;
  ProgramTask& task = *partition.oldest;
  parallel.respecialises |= task.respecialises;
  parallel.in_tasks += task.took;
  if (task.bailout != BailoutReason::None) execution.bail_out(task.bailout);
  if (partition.has_more && is_futile(parallel)) execution.bail_out(BailoutReason::NotParallel);

  const auto start = Turn::Clock::now();
  const uint64_t suspends = execution.suspends();
  const Cell result = import_result(execution, task, partition.shared->task_input);
  parallel.passing +=
      task.packing + (execution.suspends() == suspends ? Turn::Clock::now() - start : 0ns);
  execution.count_work_of(*task.execution);
  for (int64_t i = 0; partition.tag == Tag::List && i < task.elements; ++i)
    execution.unimported = uncons(execution, execution.unimported).rest;
  return result;
}

Cell end_partition(Execution& execution) {
  execution.parallel->partition.reset();
  execution.unassigned = execution.unimported = {};
  execution.handles.hold_none();
  return {};
}

Cell finish_task(Execution& execution, Cell value) {
  execution.result_in_memory = execution.keep(value);
  return {};
}

}  // namespace builtins
}  // namespace pelemay::runtime
