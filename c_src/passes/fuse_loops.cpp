#include <map>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

class Fusion : public Rewriter {
 public:
  explicit Fusion(const Function& function) : Rewriter(function), uses_(function.types.size()) {
    count_uses(function.root);
    plan(function.root);
  }

 private:
  void count_uses(const Region& region) {
    for (const Value value : region.yields) ++uses_[value.id];
    for (const Instruction& instruction : region.body) {
      for (const Value value : instruction.operands) ++uses_[value.id];
      for (const Region& inner : instruction.regions) count_uses(inner);
    }
  }

  // Only loops of one region fuse: a loop moved under a branch would no longer always raise.
  void plan(const Region& region) {
    std::map<Value, const Instruction*> definitions;
    const auto sole = [&](Value value, Op op) -> const Instruction* {
      const auto found = definitions.find(value);
      const bool fits = found != definitions.end() && found->second->op == op;
      return fits && uses_[value.id] == 1 ? found->second : nullptr;
    };

    for (const Instruction& instruction : region.body) {
      for (const Region& inner : instruction.regions) plan(inner);
      for (const Value result : instruction.results) definitions[result] = &instruction;
      if (instruction.op != Op::Loop) continue;

      const Instruction* end = sole(instruction.operands[0], Op::ListEnd);
      const Instruction* loop = end != nullptr ? sole(end->operands[0], Op::Loop) : nullptr;
      const Instruction* start = loop != nullptr ? sole(loop->operands[1], Op::ListStart) : nullptr;
      if (start == nullptr) continue;
      producers_[&instruction] = loop;
      consumers_[loop->regions[0].parameters[1]] = &instruction;
      absorbed_.insert({start, loop, end});
    }
  }

  void rewrite(const Instruction& instruction) override {
    if (absorbed_.contains(&instruction)) return;
    if (producers_.contains(&instruction)) {
      fuse(instruction);
    } else if (instruction.op == Op::ListAppend && consumers_.contains(instruction.operands[0])) {
      const Values operands = renamed(instruction.operands);
      const Instruction& consumer = *consumers_.at(instruction.operands[0]);
      rename(instruction.results, step(consumer, operands[1], operands[0]));
    } else {
      copy(instruction);
    }
  }

  // The last loop's state takes the place of every list builder before it.
  void fuse(const Instruction& last) {
    const Instruction* first = &last;
    while (producers_.contains(first)) first = producers_.at(first);

    out_.open();
    const Value element = out_.parameter(Type::Term);
    const Value state = out_.parameter(Type::Term);
    std::vector<Region> body;
    body.push_back(out_.close(step(*first, element, state)));
    out_.set_line(last.line);
    rename(last.results,
           out_.nest(Op::Loop, renamed({first->operands[0], last.operands[1]}), std::move(body)));
  }

  Values step(const Instruction& loop, Value element, Value state) {
    rename(loop.regions[0].parameters, {element, state});
    return rewrite_body(loop.regions[0]);
  }

  std::vector<int> uses_;
  std::map<const Instruction*, const Instruction*> producers_;  // by the loop that reads their list
  std::map<Value, const Instruction*> consumers_;               // by the builder that feeds them
  std::set<const Instruction*> absorbed_;
};

}  // namespace

Function fuse_loops(const Function& function) { return Fusion(function).run(); }

}  // namespace pelemay
