#include "compiler/lower/procedures.hpp"

#include "compiler/lower/lowering.hpp"
#include "compiler/lower/stage_order.hpp"

namespace pelemay {

using namespace ir;

Procedures::Callee Procedures::callee(const Lowering& caller, const Node& definition) {
  if (known_.contains(&definition)) return known_.at(&definition);
  StageOrder order;
  all.push_back(until_stages_settle(order, this, [&](LoweringTarget& target) {
    Lowering(target, caller).procedure(definition);
    return target.out.finish();
  }));
  loops_.push_back(any_of(all.back().root, [this](const Instruction& each) {
    return each.op == Op::Loop ||
           (each.op == Op::Invoke && loops_.at(static_cast<size_t>(each.immediate)));
  }));
  return known_[&definition] = {all.size() - 1, loops_.back()};
}

}  // namespace pelemay
