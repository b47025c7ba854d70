#include "compiler/lower/outline.hpp"

#include "compiler/analysis/definitions.hpp"
#include "compiler/ir/rewriter.hpp"

namespace pelemay {
namespace {

using namespace ir;

class TaskMaker : public Rewriter {
 public:
  using Rewriter::Rewriter;

  std::optional<Function> make(const Instruction& task) {
    part_ = out_.make(Op::Input, Type::Term, {}, 0);
    for (const Value value : free_values(task)) bring_in(value);
    if (uses_state_) return std::nullopt;
    const Value result = out_.make(Op::Tuple, Type::Term, rewrite_body(task.regions[0]));
    out_.make(Op::RuntimeCall, Type::Term, {result}, pelemay_finish);
    return out_.finish();
  }

  // The task's captures are these values, and then these inputs, which it reads inside itself.
  Values captured;
  std::vector<Wide> inputs;

 private:
  void rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::Element) return rename(instruction.results, {part_});
    if (instruction.op != Op::Input) return copy(instruction);
    rename(instruction.results, {next_capture()});
    inputs.push_back(instruction.immediate);
  }

  Value next_capture() {
    const Value index = out_.constant(Type::Int, std::ssize(captured) + std::ssize(inputs));
    const Values operands = {out_.make(Op::Input, Type::Term, {}, 1),
                             out_.make(Op::Box, Type::Term, {index})};
    return out_.make(Op::Field, Type::Term, operands);
  }

  // A constant is copied so that it stays one, and a range so that its fields stay known.
  void bring_in(Value value) {
    if (renamed(value) != Value{}) return;
    const Instruction& definition = definitions_.of(value);
    const Op op = definition.op;
    if (op == Op::Const || op == Op::Atom || op == Op::EmptyList || op == Op::Range ||
        (op == Op::Box && definitions_.constant(definition.operands[0]))) {
      for (const Value operand : definition.operands) bring_in(operand);
      return copy(definition);
    }
    uses_state_ |=
        op == Op::Variable || op == Op::ListStart || source_.type_of(value) != Type::Term;
    rename({value}, {next_capture()});
    captured.push_back(value);
  }

  Definitions definitions_{source_};
  Value part_;
  bool uses_state_ = false;
};

class Outliner : public Rewriter {
 public:
  Outliner(const Function& source, std::span<std::optional<Function>> tasks)
      : Rewriter(source), tasks_(tasks) {}

 private:
  void rewrite(const Instruction& instruction) override {
    if (instruction.op != Op::Task) return copy(instruction);
    TaskMaker maker(source_);
    tasks_[static_cast<size_t>(instruction.immediate)] = maker.make(instruction);
    Values captures = renamed(maker.captured);
    for (const Wide index : maker.inputs)
      captures.push_back(out_.make(Op::Input, Type::Term, {}, index));
    rename(instruction.results, {out_.make(Op::Tuple, Type::Term, captures)});
  }

  std::span<std::optional<Function>> tasks_;
};

}  // namespace

Function outline_tasks(const Function& lowered, std::span<std::optional<Function>> tasks) {
  return Outliner(lowered, tasks).run();
}

}  // namespace pelemay
