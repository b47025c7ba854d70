// The runtime calls with which a site's program cuts a source into tasks, and takes their results.
#include "compiler/ir/formats.hpp"
#include "runtime/builtins/bits.hpp"
#include "runtime/call/requests.hpp"
#include "runtime/parallel/import_result.hpp"
#include "runtime/parallel/parallel_state.hpp"

namespace pelemay::nif {
namespace {

using namespace std::chrono_literals;
using Tag = Partition::Tag;

Term make_struct(ErlNifEnv* env, const char* module,
                 std::initializer_list<std::pair<const char*, Term>> fields) {
  std::array<Term, 4> keys = {enif_make_atom(env, "__struct__")};
  std::array<Term, 4> values = {enif_make_atom(env, module)};
  size_t count = 1;
  for (const auto& [key, value] : fields) {
    keys[count] = enif_make_atom(env, key);
    values[count++] = value;
  }
  Term map = 0;
  enif_make_map_from_arrays(env, keys.data(), values.data(), count, &map);
  return map;
}

void open_source(Execution& execution, Partition& partition, Cell source) {
  if (partition.stride > 0) {
    partition.tag = Tag::Bits;
    partition.bits = bits_of(builtins::open_bits(execution, source));
  } else if (is_object(source, PELEMAY_TUPLE)) {
    const auto field = [&](int index) {
      if (cells_of(source)[index].tag != PELEMAY_INTEGER) execution.bail_out();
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
    execution.undivided = execution.unanswered = source;
  }
}

Term next_of_range(Partition& partition, ErlNifEnv* env, int64_t& count) {
  RangeFields& range = partition.range;
  partition.has_more = range.size() > count;
  count = static_cast<int64_t>(std::min<Wide>(count, range.size()));
  const auto last = static_cast<int64_t>(range.first + Wide{range.step} * (count - 1));
  const Term part = make_struct(env, "Elixir.Range",
                                {{"first", enif_make_int64(env, range.first)},
                                 {"last", enif_make_int64(env, last)},
                                 {"step", enif_make_int64(env, range.step)}});
  if (partition.has_more) range.first = last + range.step;
  return part;
}

Term next_of_bits(Execution& execution, Partition& partition, TaskInput& task_input,
                  int64_t& count) {
  constexpr int64_t kMostBits = int64_t{8} * 256 << 10;
  PelemayBits& bits = partition.bits;
  const int64_t left = (bits.to - bits.from) / partition.stride;
  count = std::min({count, left, std::max<int64_t>(kMostBits / partition.stride, 1)});
  partition.has_more = left > count;

  auto* const cells = std::bit_cast<Cell*>(builtins::allocate(execution, integer_cell(2)).word);
  new (cells) PelemayBits{bits.from, bits.from + count * partition.stride, bits.store};
  bits.from += count * partition.stride;
  const Term data = task_input.pack(execution, object_cell(cells, PELEMAY_BITS));
  if (partition.tag == Tag::Bits) return data;
  return make_struct(task_input.env, "Elixir.Pelemay.Array",
                     {{"type", task_input.pack(execution, partition.array_type)}, {"data", data}});
}

Term next_of_list(Execution& execution, Partition& partition, TaskInput& task_input,
                  int64_t& count) {
  Cell& list = execution.undivided;
  const Term part = task_input.pack_elements(execution, list, count);
  // It is looked at only when the task is the oldest.
  task_input.remember(execution.unanswered, part);
  partition.has_more = uncons(execution, list).is_cell;
  if (!partition.has_more && !is_empty_list(execution, list)) execution.bail_out();
  return part;
}

void add_task(Execution& execution, Partition& partition) {
  const auto start = Turn::Clock::now();
  partition.being_packed = std::make_unique<ProgramTask>(partition.shared);
  ProgramTask& task = *partition.being_packed;
  int64_t& count = task.elements = partition.task_group.task_size();
  task.part = partition.tag == Tag::Range ? next_of_range(partition, task.task_input.env, count)
              : partition.tag == Tag::List
                  ? next_of_list(execution, partition, task.task_input, count)
                  : next_of_bits(execution, partition, task.task_input, count);
  task.packing = Turn::Clock::now() - start;
  partition.task_group.add(std::move(partition.being_packed));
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

void help_or_sleep(Execution& execution, TaskGroup& task_group) {
  if (!task_group.help()) execution.upcall(wait_request(execution.env, task_group));
  execution.look_at_the_clock();
}

namespace builtins {

Cell partition(Execution& execution, Cell source, Cell captures, Cell number, Cell stride) {
  ParallelState& parallel = *execution.parallel;
  // The code that takes a task's result may recurse to here.
  if (parallel.partition || is_futile(parallel)) execution.bail_out();
  execution.stopwatch.enter(Stopwatch::Phase::Reading);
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
    parallel.passing += std::chrono::nanoseconds(shared.task_input.weight());
  execution.stopwatch.enter(Stopwatch::Phase::Kernel);
  return {};
}

Cell await_task(Execution& execution) {
  ParallelState& parallel = *execution.parallel;
  Partition& partition = *parallel.partition;
  execution.stopwatch.enter(Stopwatch::Phase::Reading);
  while (partition.has_more && partition.task_group.has_room()) {
    execution.look_at_the_clock();
    add_task(execution, partition);
  }
  execution.stopwatch.enter(Stopwatch::Phase::Kernel);
  if (partition.task_group.is_empty()) return integer_cell(0);
  while (partition.task_group.ended() == nullptr) help_or_sleep(execution, partition.task_group);
  return integer_cell(1);
}

Cell take_task(Execution& execution) {
  ParallelState& parallel = *execution.parallel;
  Partition& partition = *parallel.partition;
  auto& task = static_cast<ProgramTask&>(*partition.task_group.ended());
  parallel.respecialises |= task.respecialises;
  parallel.in_tasks += task.took;
  if (task.bailout != BailoutReason::None) execution.bail_out(task.bailout);
  if (partition.has_more && is_futile(parallel)) execution.bail_out();

  const auto start = Turn::Clock::now();
  const uint64_t suspends = execution.suspends();
  const Cell result = import_result(execution, task, partition.shared->task_input);
  parallel.passing +=
      task.packing + (execution.suspends() == suspends ? Turn::Clock::now() - start : 0ns);
  execution.count_work_of(*task.execution);
  for (int64_t i = 0; partition.tag == Tag::List && i < task.elements; ++i)
    execution.unanswered = uncons(execution, execution.unanswered).rest;
  partition.task_group.take_ended();
  return result;
}

Cell end_partition(Execution& execution) {
  execution.parallel->partition.reset();
  execution.undivided = execution.unanswered = {};
  execution.handles.hold_none();
  return {};
}

Cell finish_task(Execution& execution, Cell value) {
  execution.result_in_memory = execution.keep(value);
  return {};
}

}  // namespace builtins
}  // namespace pelemay::nif
