#include "compiler/lower/partition.hpp"

#include <algorithm>

#include "compiler/analysis/costs.hpp"
#include "compiler/lower/outline.hpp"

namespace pelemay {
namespace {

using namespace ir;

// A task is heavy if an element takes longer than handing it to another thread and back.
bool is_heavy(const std::optional<Function>& task) {
  if (!task) return false;
  bool calls = false;
  int64_t cost = 0;
  walk(task->root, [&](const Instruction& each) {
    calls |= each.calls_library() || each.calls(pelemay_sort) || each.op == Op::Invoke;
    for (const Region& region : each.regions) cost += fuel_for(region);
  });
  return count_instructions(task->root, Op::Loop) > 1 || calls || cost > costs::kHeavyElement;
}

}  // namespace

void TaskTarget::fold(const Sequence& source, const Combiner& combiner, const Work& sequential) {
  const Node* const code = combiner.code;
  if (is_partitioning_ || code == nullptr || refused_.contains(code) || source.endless)
    return sequential();

  combiner.prepare();
  const Split split = split_of(out, source);
  const Wide number = std::ssize(partitions_);
  partitions_.push_back(
      {code, split.stages, combiner.tag == Combiner::Tag::Answer && !split.is_made});
  is_partitioning_ = true;

  const int endless_before = endless_code_;
  out.open_apart();
  const Value result = combiner.in_task(split.over(out.term(Op::Element)));
  const Value captures = out.nest(Op::Task, {}, out.close_apart({result}), number)[0];
  // A stream's consumer might have failed before an element that never ends.
  const bool runs_ahead =
      combiner.tag == Combiner::Tag::Elements && !source.eager && endless_code_ > endless_before;
  if (runs_ahead || !split.is_possible) refused_.insert(code);

  out.runtime_call(pelemay_partition,
                   {split.source, captures, out.integer(number), out.integer(split.stride)});
  const auto has_task = [&] { return out.is_positive(out.runtime_call(pelemay_await_task)); };
  out.repeat_while([&] { return out.and_then(still_wanted(out, combiner.stops), has_task); },
                   [&] { combiner.take(out.field(out.runtime_call(pelemay_take_task), 0)); });
  out.runtime_call(pelemay_end_partition);
  is_partitioning_ = false;
}

std::vector<Function> TaskTarget::separate(const Function& lowered) {
  std::vector<std::optional<Function>> tasks(partitions_.size());
  std::vector all = {outline_tasks(lowered, tasks)};
  const bool any_heavy = std::ranges::any_of(tasks, is_heavy);
  for (size_t i = 0; i < tasks.size(); ++i) {
    const auto& [consumer, stages, pays_if_light] = partitions_[i];
    if (!is_heavy(tasks[i]) && (!tasks[i] || !pays_if_light || any_heavy)) {
      refused_.insert(consumer);
      refused_.insert(stages.begin(), stages.end());
    }
    if (!refused_.contains(consumer)) all.push_back(std::move(*tasks[i]));
  }
  if (all.size() <= tasks.size()) all.clear();
  return all;
}

}  // namespace pelemay
