#include "compiler/lower/outline.hpp"

#include <set>

#include "compiler/ir/rewriter.hpp"

namespace pelemay {
namespace {

using namespace ir;
using Definitions = std::map<Value, const Instruction*>;

class TaskMaker : public Rewriter {
 public:
  TaskMaker(const Function& source, const Definitions& definitions)
      : Rewriter(source), definitions_(definitions) {}

  std::optional<Function> make(const Region& body) {
    Values used = body.outputs;
    walk(body, [&](const Instruction& each) {
      known_.insert(each.results.begin(), each.results.end());
      used.insert(used.end(), each.operands.begin(), each.operands.end());
      for (const Region& inner : each.regions)
        used.insert(used.end(), inner.outputs.begin(), inner.outputs.end());
    });
    part_ = out_.make(Op::Input, Type::Term, {}, 0);
    for (const Value value : used) bring_in(value);
    if (tied_) return std::nullopt;

    const Value result = out_.make(Op::Tuple, Type::Term, rewrite_body(body));
    out_.make(Op::RuntimeCall, Type::Term, {result}, pelemay_finish_task);
    return out_.finish();
  }

  Values captured;

 private:
  void rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::Element) return rename(instruction.results, {part_});
    copy(instruction);
  }

  // Constants stay constants, and a range has no form in memory.
  void bring_in(Value value) {
    if (!known_.insert(value).second) return;
    const Instruction& definition = *definitions_.at(value);
    const Op op = definition.op;
    if (op == Op::Const || op == Op::Atom || op == Op::EmptyList || op == Op::Range ||
        (op == Op::Box && definitions_.at(definition.operands[0])->op == Op::Const)) {
      for (const Value operand : definition.operands) bring_in(operand);
      return copy(definition);
    }
    tied_ |= op == Op::Variable || op == Op::ListStart || source_.type_of(value) != Type::Term;
    const Value index =
        out_.make(Op::Box, Type::Term, {out_.constant(Type::Int, std::ssize(captured))});
    rename({value},
           {out_.make(Op::Field, Type::Term, {out_.make(Op::Input, Type::Term, {}, 1), index})});
    captured.push_back(value);
  }

  const Definitions& definitions_;
  std::set<Value> known_;
  Value part_;
  bool tied_ = false;
};

class Outliner : public Rewriter {
 public:
  explicit Outliner(const Function& source) : Rewriter(source) {
    walk(source.root, [this](const Instruction& each) {
      for (const Value result : each.results) definitions_[result] = &each;
    });
  }

  std::vector<std::optional<Function>> tasks;

 private:
  void rewrite(const Instruction& instruction) override {
    if (instruction.op != Op::Task) return copy(instruction);
    TaskMaker maker(source_, definitions_);
    const auto number = static_cast<size_t>(instruction.immediate);
    tasks.resize(std::max(tasks.size(), number + 1));
    tasks[number] = maker.make(instruction.regions[0]);
    rename(instruction.results, {out_.make(Op::Tuple, Type::Term, renamed(maker.captured))});
  }

  Definitions definitions_;
};

}  // namespace

Outlined outline_tasks(const Function& lowered) {
  Outliner outliner(lowered);
  Function program = outliner.run();
  return {std::move(program), std::move(outliner.tasks)};
}

}  // namespace pelemay
