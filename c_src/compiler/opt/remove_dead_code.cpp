#include <algorithm>
#include <ranges>

#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

class Sweep {
 public:
  explicit Sweep(const Function& function)
      : live_(function.types.size()), read_(function.types.size()) {
    walk(function.root, [this](const Instruction& each) {
      if (each.op == Op::Get) read_[each.operands[0].id] = true;
    });
  }

  void region(Region& region) {
    mark(region.outputs);
    std::vector<Instruction> kept;
    for (Instruction& instruction : region.body | std::views::reverse) {
      if (!needed(instruction)) continue;
      mark(instruction.operands);
      kept.push_back(std::move(instruction));
    }
    std::ranges::reverse(kept);
    region.body = std::move(kept);
  }

 private:
  bool needed(Instruction& instruction) {
    if (instruction.op == Op::Set) return read_[instruction.operands[0].id];
    if (instruction.op == Op::Variable) return read_[instruction.result().id];
    if (instruction.op == Op::If) drop_unused_results(instruction);
    for (Region& inner : instruction.regions) region(inner);

    if (std::ranges::any_of(instruction.results, [this](Value v) { return live_[v.id]; })) {
      return true;
    }
    if (instruction.op != Op::If)
      return info(instruction.op).effect == Effect::Fails ||
             info(instruction.op).effect == Effect::Ordered;
    return !instruction.regions[0].body.empty() || !instruction.regions[1].body.empty();
  }

  void drop_unused_results(Instruction& branch) const {
    for (auto at = std::ssize(branch.results) - 1; at >= 0; --at) {
      if (live_[branch.results.begin()[at].id]) continue;
      branch.results.erase(branch.results.begin() + at);
      for (Region& side : branch.regions) side.outputs.erase(side.outputs.begin() + at);
    }
  }

  void mark(const Values& values) {
    for (const Value value : values) live_[value.id] = true;
  }

  std::vector<bool> live_;
  std::vector<bool> read_;  // variables
};

}  // namespace

Function remove_dead_code(const Function& function) {
  Function swept = function;
  // Dropping a read may leave its variable unread.
  for (size_t before = 0; before != count_instructions(swept.root);) {
    before = count_instructions(swept.root);
    Sweep(swept).region(swept.root);
  }
  return swept;
}

}  // namespace pelemay
