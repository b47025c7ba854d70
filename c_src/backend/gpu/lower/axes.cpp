#include "backend/gpu/lower/axes.hpp"

#include <utility>
#include "compiler/lower/library/library.hpp"
#include "compiler/refusals.hpp"

namespace pelemay {

using ir::Op;
using ir::Value;

bool Axes::takes_next_loop(const ElixirBuilder& out) const {
  return open_.empty() || (is_in_first_axis(out) && loops_seen_ + 1 == second_);
}

bool Axes::spread(ElixirBuilder& out, Value source, int64_t bits, const Sink& sink) {
  const bool takes = takes_next_loop(out);
  loops_seen_ += is_in_first_axis(out) ? 1 : 0;
  if (!takes) return false;
  if (!sink.stops.empty()) refuse_device("it may stop before its last element");
  if (open_.empty() && (!plan.sources.empty() || out.depth() > 1))
    refuse_device("it makes several passes, or one in a branch");

  open_.push_back({out.depth(), out.depth() + 1});
  out.open();
  sink.take(open_.size() == 1 ? out.term(Op::Element, {}, add_source(out, source, bits))
                              : element_of_second_axis(out, source, bits));
  out.nest(Op::EachElement, {}, out.close());
  open_.pop_back();
  return true;
}

Value Axes::element_of_second_axis(ElixirBuilder& out, Value source, int64_t bits) {
  plan.has_second_axis = true;
  if (bits > 0 || out.enumerated_input(source)) {
    plan.second_driver = plan.sources.size();
    return out.term(Op::Element, {}, add_source(out, source, bits));
  }
  out.require(out.is_range(source));
  out.effect(Op::Across, {size_of(out, source)});
  return out.add(out.first_of(source),
                 out.multiply(out.term(Op::Index, {}, 1), out.step_of(source)));
}

Wide Axes::add_source(const ElixirBuilder& out, Value source, int64_t bits) {
  const auto input = bits > 0 ? out.input_of(source) : out.enumerated_input(source);
  if (!input) refuse_device("it walks a list that it makes itself");
  if (bits % 8 != 0) refuse_device("the elements of its binary are no whole bytes");
  if (plan.sources.size() == DevicePlan::kMostSources) refuse_device("it has over four sources");
  plan.sources.push_back(
      {static_cast<size_t>(*input), static_cast<int>(open_.size()) - 1, bits / 8});
  return std::ssize(plan.sources) - 1;
}

std::optional<Value> Axes::position(ElixirBuilder& out, size_t depth) const {
  if (open_.empty() || open_.back().outer_depth != depth || open_.back().depth != out.depth())
    return std::nullopt;
  return out.term(Op::Index, {}, std::ssize(open_) - 1);
}

void Axes::zip(ElixirBuilder& out, size_t depth, const ir::Values& others,
               const std::function<void(const ir::Values&)>& take) {
  if (!position(out, depth)) refuse_device("it zips after a stage that drops or adds elements");
  std::vector<Wide> sources;
  Value all_go_on = out.truth(true);
  for (const Value other : others) {
    sources.push_back(add_source(out, other, 0));
    all_go_on = out.both(all_go_on, out.make(Op::HasElement, ir::Type::Bool, {}, sources.back()));
  }
  out.when(all_go_on, [&] {
    ir::Values elements;
    for (const Wide source : sources) elements.push_back(out.term(Op::Element, {}, source));
    const size_t before = std::exchange(open_.back().depth, out.depth());
    take(elements);
    open_.back().depth = before;
  });
}

Value Axes::into(ElixirBuilder& out, const Sequence& source, Value target) {
  if (const auto input = out.input_of(target)) {
    plan.target = static_cast<size_t>(*input);
  } else if (target != out.term(Op::Pack)) {
    refuse_device("it collects into something that it makes itself");
  }
  plan.combine = DevicePlan::Combine::Bits;
  each(out, source, {[&](Value element) { out.effect(Op::Emit, {element}); }});
  return combined.emplace(out.get(out.unset_variable()));
}

Value Axes::extremes(ElixirBuilder& out, const Sequence& source, const std::vector<bool>& greatest,
                     const std::function<Value(Value)>& key_of) {
  plan.combine = DevicePlan::Combine::Extremes;
  each(out, source, {[&](Value element) {
         const Value key = key_of(element);
         for (const bool each : greatest)
           out.effect(Op::Best, {key, element}, {0, each ? ir::kGreatest : 0});
       }});
  return combined.emplace(out.get(out.unset_variable()));
}

}  // namespace pelemay
