#include "backend/gpu/lower/device_target.hpp"

#include <utility>

#include "backend/gpu/lower/device_form.hpp"
#include "compiler/lower/library/library.hpp"
#include "compiler/refusals.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using namespace ir;

// Stages may run in any order here, because a device bails out on code that goes on for long.
class DeviceTarget : public LoweringTarget {
 public:
  // `second` says which loop in the first axis becomes the second, counting from 1. 0 is for none.
  explicit DeviceTarget(int second) : second_(second) {}

  void loop(Value source, int64_t bits, const Sink& sink, const Work& sequential) override {
    const bool takes = takes_next_loop();
    loops_seen_ += is_in_first_axis() ? 1 : 0;
    if (!takes) return sequential();
    if (!sink.stops.empty()) refuse_device("it may stop before its last element");
    if (open_.empty() && (!plan.sources.empty() || out.depth() > 1))
      refuse_device("it makes several passes, or one in a branch");

    open_.push_back({out.depth(), out.depth() + 1});
    out.open();
    sink.take(open_.size() == 1 ? out.term(Op::Element, {}, add_source(source, bits))
                                : element_of_second_axis(source, bits));
    out.nest(Op::EachElement, {}, out.close());
    open_.pop_back();
  }

  void zip(const Sequence& driver, const Values& others, const TakeRow& take, const Values& stops,
           const Work& sequential) override {
    if (!takes_next_loop()) return sequential();
    const auto with_others = [&, depth = out.depth()](Value x) {
      if (!keeps_every_element(depth))
        refuse_device("it zips after a stage that drops or adds elements");
      std::vector<Wide> sources;
      Value all_go_on = out.truth(true);
      for (const Value other : others) {
        sources.push_back(add_source(other, 0));
        all_go_on = out.both(all_go_on, out.make(Op::HasElement, Type::Bool, {}, sources.back()));
      }
      out.when(all_go_on, [&] {
        Values row = {x};
        for (const Wide source : sources) row.push_back(out.term(Op::Element, {}, source));
        const size_t before = std::exchange(open_.back().depth, out.depth());
        take(row);
        open_.back().depth = before;
      });
    };
    each(out, driver, {with_others, stops});
  }

  Value next_index(Value counter, size_t depth) override {
    if (!keeps_every_element(depth)) return LoweringTarget::next_index(counter, depth);
    const Value position = out.term(Op::Index, {}, std::ssize(open_) - 1);
    return out.add(out.get(counter), position);
  }

  // A device predicts no branches, and has no terms.
  Value filter(Value passes) override { return passes; }
  Value unbox(Value value) override { return value; }
  // The runtime checks the array that a device collects into.
  Value new_array(Value made, const Lazy<Value>&) override { return made; }

  Value extremes(const Sequence& source, const std::vector<bool>& greatest, const Transform& key_of,
                 const Lazy<Value>& sequential) override {
    if (!open_.empty()) return sequential();
    return combine(DevicePlan::Combine::Extremes, source, [&](Value element) {
      const Value key = key_of(element);
      for (const bool each : greatest)
        out.effect(Op::Best, {key, element}, {0, each ? kGreatest : 0});
    });
  }

  Value into(const Sequence& source, Value target, const Lazy<Value>& sequential) override {
    if (!open_.empty()) return sequential();
    plan.target = out.input_of(target);
    if (!plan.target && target != out.term(Op::Pack))
      refuse_device("it collects into something that it makes itself");
    return combine(DevicePlan::Combine::Bits, source, [&](Value x) { out.effect(Op::Emit, {x}); });
  }

  // An axis cannot be in a branch, so a kernel is refused later if its source is a range.
  Value shortcut(const Lazy<Value>& formula, const Lazy<Value>& by_looping) override {
    plan.has_formula |= open_.empty();
    return open_.empty() ? by_looping() : formula();
  }

  DevicePlan plan;
  std::optional<Value> combined;  // This stands for the result of `extremes` or `into`.

 private:
  struct Axis {
    size_t outer_depth;
    size_t depth;  // the builder's depth in the code that every element reaches
  };

  [[nodiscard]] bool is_in_first_axis() const {
    return open_.size() == 1 && open_[0].depth == out.depth();
  }
  [[nodiscard]] bool takes_next_loop() const {
    return open_.empty() || (is_in_first_axis() && loops_seen_ + 1 == second_);
  }
  // This is true if the loop that began at `depth` is an axis, and all its elements come this far.
  [[nodiscard]] bool keeps_every_element(size_t depth) const {
    return !open_.empty() && open_.back().outer_depth == depth && open_.back().depth == out.depth();
  }

  Value combine(DevicePlan::Combine how, const Sequence& source, const Take& take) {
    plan.combine = how;
    each(out, source, take);
    return combined.emplace(out.get(out.unset_variable()));
  }

  Wide add_source(Value source, int64_t bits) {
    const auto input = bits > 0 ? out.input_of(source) : out.enumerated_input(source);
    if (!input) refuse_device("it walks a list that it makes itself");
    if (bits % 8 != 0) refuse_device("the elements of its binary are no whole bytes");
    if (plan.sources.size() == DevicePlan::kMostSources) refuse_device("it has over four sources");
    plan.sources.push_back(
        {static_cast<size_t>(*input), static_cast<int>(open_.size()) - 1, bits / 8});
    return std::ssize(plan.sources) - 1;
  }

  Value element_of_second_axis(Value source, int64_t bits) {
    plan.has_second_axis = true;
    if (bits > 0 || out.enumerated_input(source)) {
      plan.second_driver = plan.sources.size();
      return out.term(Op::Element, {}, add_source(source, bits));
    }
    out.require(out.is_range(source), BailoutReason::OddAxis);
    out.effect(Op::Across, {size_of(out, source)});
    return out.add(out.first_of(source),
                   out.multiply(out.term(Op::Index, {}, 1), out.step_of(source)));
  }

  int second_;
  int loops_seen_ = 0;
  std::vector<Axis> open_;
};

}  // namespace

// One axis is best, unless it would have to add up a whole other input for each element.
DevicePlan lower_for_device(const SiteTree& site) {
  constexpr int kMostInnerLoops = 3;
  if (site.inputs > kMaxCaptures + 1) refuse_device("it uses too many outer variables");
  std::exception_ptr first_refusal;
  std::optional<DevicePlan> with_one_axis;
  for (int second_axis = 0; second_axis <= kMostInnerLoops; ++second_axis) {
    try {
      DeviceTarget target(second_axis);
      DevicePlan& plan = target.plan;
      const Function lowered = lower_for(target, site);
      form_device_kernel(lowered, plan, target.combined);
      if (with_one_axis && !plan.second_driver) continue;
      if (second_axis > 0 || plan.combine != DevicePlan::Combine::Sum || plan.adds_once)
        return std::move(plan);
      with_one_axis = std::move(plan);
    } catch (const Refusal&) {
      if (!first_refusal) first_refusal = std::current_exception();
    }
  }
  if (!with_one_axis) std::rethrow_exception(first_refusal);
  return std::move(*with_one_axis);
}

}  // namespace pelemay
