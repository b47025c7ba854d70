#include "compiler/lower/partition.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "compiler/analysis/costs.hpp"
#include "compiler/lower/outline.hpp"

namespace pelemay {
namespace {

using ir::Op;
using ir::Value;

// Whether an element takes longer than handing it to another thread and back.
bool is_heavy(const ir::Function& task) {
  int loops = 0;
  bool calls = false;
  int64_t cost = 0;
  walk(task.root, [&](const ir::Instruction& each) {
    loops += each.op == Op::Loop ? 1 : 0;
    calls |= each.calls_library() || (each.op == Op::RuntimeCall && each.immediate == pelemay_sort);
    for (const ir::Region& region : each.regions) cost += beam_cost_of_own_work(region);
  });
  return loops > 1 || calls || cost > costs::kHeavyElement;
}

}  // namespace

void Partitioner::partition(ElixirBuilder& out, const Sequence& source, const Combiner& combiner) {
  const void* const place = combiner.place;

  const Split split = split_of(out, source);
  const auto number = static_cast<Wide>(partitions_.size());
  partitions_.push_back(
      {place, split.places, combiner.tag == Combiner::Tag::Answer && !split.is_made});
  open_ = true;

  const int endless_before = endless_code_;
  out.open_apart();
  const Value captures =
      out.nest(Op::Task, {}, out.close_apart({combiner.in_task(split.over(out.term(Op::Element)))}),
               number)[0];
  // A stream's consumer would have failed before an element that never ends.
  const bool runs_ahead =
      combiner.tag == Combiner::Tag::Elements && !source.eager && endless_code_ > endless_before;
  if (runs_ahead || !split.is_possible) refused_.insert(place);

  out.runtime_call(pelemay_partition,
                   {split.source, captures, out.integer(number), out.integer(split.stride)});
  const auto has_task = [&] {
    return out.and_then(still_wanted(out, combiner.stops),
                        [&] { return out.is_positive(out.runtime_call(pelemay_await_task, {})); });
  };
  out.repeat_while(has_task,
                   [&] { combiner.take(out.field(out.runtime_call(pelemay_take_task, {}), 0)); });
  out.runtime_call(pelemay_end_partition, {});
  open_ = false;
}

std::optional<std::vector<ir::Function>> Partitioner::separate(const ir::Function& lowered) {
  const std::vector<Partition> partitions = std::exchange(partitions_, {});
  auto [program, tasks] = outline_tasks(lowered);
  tasks.resize(partitions.size());
  const bool any_heavy =
      std::ranges::any_of(tasks, [](const auto& task) { return task && is_heavy(*task); });

  std::vector<ir::Function> all;
  all.push_back(std::move(program));
  for (size_t i = 0; i < partitions.size(); ++i) {
    const bool pays =
        tasks[i] && (is_heavy(*tasks[i]) || (partitions[i].pays_if_light && !any_heavy));
    if (!pays) {
      refused_.insert(partitions[i].place);
      refused_.insert(partitions[i].stages.begin(), partitions[i].stages.end());
    }
    if (!refused_.contains(partitions[i].place)) all.push_back(std::move(*tasks[i]));
  }
  return all.size() > partitions.size() ? std::optional(std::move(all)) : std::nullopt;
}

bool partitioned(ElixirBuilder& out, const Sequence& source, const Combiner& combiner) {
  const bool admitted =
      out.partitioner != nullptr && out.partitioner->admits(source, combiner.place);
  if (admitted) out.partitioner->partition(out, source, combiner);
  return admitted;
}

void each_prepared(ElixirBuilder& out, const Sequence& source, const void* place, size_t count,
                   const std::function<ir::Values(Value)>& prepare,
                   const std::function<void(const ir::Values&)>& take) {
  const auto in_task = [&](const Sequence& part) {
    const Value list = out.term(Op::ListStart);
    each(out, part, {[&](Value x) { out.effect(Op::ListAppend, {list, out.tuple(prepare(x))}); }});
    return out.term(Op::ListEnd, {list, out.empty_list()});
  };
  const Sink rows = {[&](Value row) {
    ir::Values fields;
    for (size_t i = 0; i < count; ++i) fields.push_back(out.field(row, i));
    take(fields);
  }};
  if (!partitioned(out, source, {Combiner::Tag::Batch, place, in_task, [&](Value list) {
                                   walk(out, list).run(rows);
                                 }}))
    each(out, source, {[&](Value x) { take(prepare(x)); }});
}

Split split_of(ElixirBuilder& out, const Sequence& sequence) {
  return sequence.split ? sequence.split() : split_of_list(out, sequence);
}

Split split_of_list(ElixirBuilder& out, const Sequence& sequence) {
  Split split =
      split_of_items(out, sequence.eager ? force(out, {sequence}) : out.empty_list(), "unknown");
  split.is_made = true;
  split.is_possible = sequence.eager;
  return split;
}

Sequence stateless(ElixirBuilder& out, const Sequence& source, const void* place,
                   const std::function<Sequence(const Sequence&)>& staging) {
  Sequence whole = staging(source);
  whole.place = place;
  // Shared, or each stage would hold two copies of all before it.
  whole.split = [=, &out, before = std::make_shared<const Sequence>(source)] {
    Split split = split_of(out, *before);
    split.over = [staging, inner = std::move(split.over)](Value part) {
      return staging(inner(part));
    };
    split.places.push_back(place);
    return split;
  };
  return whole;
}

}  // namespace pelemay
