#include "compiler/lower/stage_order.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "compiler/refusals.hpp"

namespace pelemay {

Partial StageOrder::admit(ElixirBuilder& out, const Node& node, Partial result) {
  auto* const sequence = std::get_if<Sequence>(&result.is);
  if (sequence == nullptr || !sequence->eager ||
      (node.form != Form::Call && node.form != Form::For))
    return result;
  if (in_place_.contains(&node)) return {force(out, result), result.line};

  Stage& stage = stages_.emplace_back(&node);
  sequence->run = [&stage, run = std::move(sequence->run)](const Sink& sink) {
    const auto take = [&](ir::Value element) {
      stage.state = Stage::State::Waiting;
      sink.take(element);
      stage.state = Stage::State::Running;
    };
    stage.state = Stage::State::Running;
    run({take, sink.stops});
    stage.state = Stage::State::Finished;
  };
  return result;
}

Partial StageOrder::counted(ElixirBuilder& out, const Node& variable, const Partial& pipeline) {
  const Sequence& source = *pipeline.as<Sequence>();
  if (in_place_.contains(&variable) || out.axes != nullptr)
    return {force(out, pipeline), pipeline.line};

  const ir::Value count = out.variable(out.integer(0));
  const auto has_run = std::make_shared<bool>(false);
  const auto run = [=, &out](const Sink& sink) {
    each(out, source, {[&](ir::Value element) {
           out.increment(count, 1);
           out.when(still_wanted(out, sink.stops), [&] { sink.take(element); });
         }});
    *has_run = true;
  };
  const auto length = [=, this, &out, &variable] {
    // No other lowering follows the one for many threads.
    if (!*has_run && out.partitioner != nullptr) refuse_size(variable.line);
    if (!*has_run) found_more_ |= in_place_.insert(&variable).second;
    return out.get(count);
  };
  return {Sequence{.run = run, .eager = true, .must_run = true, .length = length}, pipeline.line};
}

void StageOrder::note_endless_code() {
  for (const Stage& stage : stages_) {
    if (stage.state == Stage::State::Waiting) found_more_ |= in_place_.insert(stage.node).second;
  }
}

// An inner loop over an input, or over a range that the site makes, multiplies the work of each
// element, which repays a list between the stages. Any other source is a list, whose length memory
// bounds, or is seldom a long range, and the call is then handed back.
void StageOrder::note_walk(ElixirBuilder& out, ir::Value items) {
  constexpr Wide kFewSteps = 64;
  constexpr int kInnerStepBits = 16;
  constexpr int kOuterStepBits = 32;
  const bool is_inner = out.is_in_a_loop();
  const auto steps = out.steps_of(items);
  if (steps && *steps <= kFewSteps) return;
  const bool multiplies = is_inner && (steps || out.enumerated_input(items));

  // Tasks do not say which of their stages wait, so they follow the lowering for one thread.
  if (out.partitioner != nullptr) {
    if (multiplies || !checks_ranges_[is_inner ? 1 : 0]) return;
  } else {
    if (multiplies) return note_endless_code();
    if (std::ranges::count(stages_, Stage::State::Waiting, &Stage::state) == 0) return;
    checks_ranges_[is_inner ? 1 : 0] = true;
  }

  out.when(out.is_range(items), [&] {
    const auto size = [&](ir::Value number) { return out.apply(ir::Op::Abs, {number}); };
    const ir::Value span = size(out.subtract(out.limit_of(items), out.first_of(items)));
    const ir::Value bits = out.integer(is_inner ? kInnerStepBits : kOuterStepBits);
    out.require(out.less(out.apply(ir::Op::Shr, {span, bits}), size(out.step_of(items))));
  });
}

bool StageOrder::must_lower_again() {
  stages_.clear();
  if (found_more_) checks_ranges_ = {};
  return std::exchange(found_more_, false);
}

}  // namespace pelemay
