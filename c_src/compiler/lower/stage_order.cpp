#include "compiler/lower/stage_order.hpp"

#include <algorithm>
#include <memory>

namespace pelemay {

using namespace ir;

Partial ProgramTarget::stage(const Node& node, Partial result) {
  if (!result.is_eager() || (node.form != Form::Call && node.form != Form::For)) return result;
  if (order_.unfused.contains(&node)) return force(out, result);

  auto& run = std::get<Sequence>(result.is).run;
  run = [&stage = stages_.emplace_back(&node), inner = std::move(run)](const Sink& sink) {
    const auto take = [&](Value element) {
      stage.waits = true;
      sink.take(element);
      stage.waits = false;
    };
    stage.waits = false;
    inner({take, sink.stops});
  };
  return result;
}

// The pipeline counts its elements as it runs, unless its length is wanted before that.
Partial ProgramTarget::counted(const Node& variable, const Partial& pipeline) {
  if (order_.unfused.contains(&variable)) return force(out, pipeline);
  const Value count = out.variable(out.integer(0));
  const auto has_run = std::make_shared<bool>(false);
  const auto run = [=, this](const Sink& sink) {
    each(out, *pipeline.as<Sequence>(), [&](Value element) {
      out.increment(count, 1);
      out.when(still_wanted(out, sink.stops), [&] { sink.take(element); });
    });
    *has_run = true;
  };
  const auto length = [=, this, &variable] {
    if (!*has_run) unfuse(variable);
    return out.get(count);
  };
  return {Sequence{.run = run, .eager = true, .must_run = true, .length = length}};
}

void ProgramTarget::before_endless_code() {
  for (const Stage& stage : stages_) {
    if (stage.waits) unfuse(*stage.node);
  }
}

// An inner loop over an input, or over a range that the site makes, multiplies the work of each
// element, which repays a list between the stages. Any other source is a list, whose length memory
// bounds, or is seldom a long range, on which the call bails out.
void ProgramTarget::before_walk(Value items) {
  constexpr Wide kFewSteps = 64;
  constexpr int kInnerStepBits = 16;
  constexpr int kOuterStepBits = 32;
  const bool is_inner = out.is_in_a_loop();
  const auto steps = out.steps_of(items);
  if (steps && *steps <= kFewSteps) return;
  if (!checks_length(is_inner, is_inner && (steps || out.enumerated_input(items)))) return;

  out.when(out.is_range(items), [&] {
    const Value span = out.apply(Op::Abs, {out.subtract(out.limit_of(items), out.first_of(items))});
    const Value bits = out.integer(is_inner ? kInnerStepBits : kOuterStepBits);
    const Value step = out.apply(Op::Abs, {out.step_of(items)});
    out.require(out.less(out.apply(Op::Shr, {span, bits}), step), BailoutReason::LongRange);
  });
}

bool ProgramTarget::checks_length(bool is_inner, bool multiplies) {
  if (multiplies) before_endless_code();
  const bool checks = !multiplies && std::ranges::any_of(stages_, &Stage::waits);
  order_.checks_ranges[is_inner ? 1 : 0] |= checks;
  return checks;
}

Function until_stages_settle(StageOrder& order, Procedures* procedures,
                             const std::function<Function(LoweringTarget&)>& lower) {
  for (;;) {
    order.checks_ranges = {};
    ProgramTarget target(order, procedures);
    Function lowered = lower(target);
    if (!target.must_lower_again) return lowered;
  }
}

}  // namespace pelemay
