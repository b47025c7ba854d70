#include "compiler/lower/division.hpp"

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
  constexpr int64_t kHeavy = 120;
  int loops = 0;
  bool calls = false;
  int64_t cost = 0;
  walk(task.root, [&](const ir::Instruction& each) {
    loops += each.op == Op::Loop ? 1 : 0;
    calls |= each.calls_library() || (each.op == Op::Service && each.immediate == pelemay_sort);
    for (const ir::Region& region : each.regions) cost += beam_cost_of_own_work(region);
  });
  return loops > 1 || calls || cost > kHeavy;
}

}  // namespace

void Divider::divide(ElixirBuilder& out, const Sequence& source, const Gathering& gathering) {
  const void* const place = gathering.place;

  const Cut cut = cut_of(out, source);
  const auto number = static_cast<Wide>(divisions_.size());
  divisions_.push_back(
      {place, cut.places, gathering.sort == Gathering::Sort::Answer && !cut.is_made});
  open_ = true;

  const int endless_before = endless_code_;
  std::vector<ir::Region> task;
  out.open_apart();
  task.push_back(out.close_apart({gathering.in_task(cut.over(out.term(Op::Element)))}));
  const Value captures = out.nest(Op::Task, {}, std::move(task), number)[0];
  // A stream's consumer would have failed before an element that never ends.
  const bool runs_ahead = gathering.sort == Gathering::Sort::Elements && !source.eager &&
                          endless_code_ > endless_before;
  if (runs_ahead || !cut.is_possible) refused_.insert(place);

  out.service(pelemay_divide, {cut.source, captures, out.integer(number), out.integer(cut.stride)});
  const auto has_task = [&] {
    return out.and_then(still_wanted(out, gathering.stops),
                        [&] { return out.is_positive(out.service(pelemay_await_task, {})); });
  };
  out.repeat_while(has_task,
                   [&] { gathering.take(out.field(out.service(pelemay_take_task, {}), 0)); });
  out.service(pelemay_end_division, {});
  open_ = false;
}

std::optional<std::vector<ir::Function>> Divider::separate(const ir::Function& lowered) {
  const std::vector<Division> divisions = std::exchange(divisions_, {});
  auto [program, tasks] = outline_tasks(lowered);
  tasks.resize(divisions.size());
  const bool any_heavy =
      std::ranges::any_of(tasks, [](const auto& task) { return task && is_heavy(*task); });

  std::vector<ir::Function> all;
  all.push_back(std::move(program));
  for (size_t i = 0; i < divisions.size(); ++i) {
    const bool pays =
        tasks[i] && (is_heavy(*tasks[i]) || (divisions[i].pays_if_light && !any_heavy));
    if (!pays) {
      refused_.insert(divisions[i].place);
      refused_.insert(divisions[i].stages.begin(), divisions[i].stages.end());
    }
    if (!refused_.contains(divisions[i].place)) all.push_back(std::move(*tasks[i]));
  }
  return all.size() > divisions.size() ? std::optional(std::move(all)) : std::nullopt;
}

bool divided(ElixirBuilder& out, const Sequence& source, const Gathering& gathering) {
  const bool admitted = out.divider != nullptr && out.divider->admits(source, gathering.place);
  if (admitted) out.divider->divide(out, source, gathering);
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
  if (!divided(out, source, {Gathering::Sort::Batch, place, in_task, [&](Value list) {
                               walk(out, list).run(rows);
                             }}))
    each(out, source, {[&](Value x) { take(prepare(x)); }});
}

Cut cut_of(ElixirBuilder& out, const Sequence& sequence) {
  return sequence.cut ? sequence.cut() : cut_of_list(out, sequence);
}

Cut cut_of_list(ElixirBuilder& out, const Sequence& sequence) {
  Cut cut =
      cut_of_items(out, sequence.eager ? force(out, {sequence}) : out.empty_list(), "unknown");
  cut.is_made = true;
  cut.is_possible = sequence.eager;
  return cut;
}

Sequence stateless(ElixirBuilder& out, const Sequence& source, const void* place,
                   const std::function<Sequence(const Sequence&)>& staging) {
  Sequence whole = staging(source);
  whole.place = place;
  // Shared, or each stage would hold two copies of all before it.
  whole.cut = [=, &out, before = std::make_shared<const Sequence>(source)] {
    Cut cut = cut_of(out, *before);
    cut.over = [staging, inner = std::move(cut.over)](Value part) { return staging(inner(part)); };
    cut.places.push_back(place);
    return cut;
  };
  return whole;
}

}  // namespace pelemay
