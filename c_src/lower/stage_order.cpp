#include "lower/stage_order.hpp"

#include <memory>
#include <utility>

#include "lower/refusals.hpp"

namespace pelemay {

Staged StageOrder::admit(TermBuilder& out, const Node& node, Staged result) {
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

Staged StageOrder::counted(TermBuilder& out, const Node& variable, const Staged& pipeline) {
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
    if (!*has_run && out.divider != nullptr) refuse_size(variable.line);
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

bool StageOrder::must_lower_again() {
  stages_.clear();
  return std::exchange(found_more_, false);
}

}  // namespace pelemay
