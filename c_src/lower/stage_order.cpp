#include "lower/stage_order.hpp"

#include <utility>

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
  if (sequence->as_list) {
    sequence->as_list = [&stage, as_list = std::move(sequence->as_list)] {
      stage.state = Stage::State::Finished;
      return as_list();
    };
  }
  return result;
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
