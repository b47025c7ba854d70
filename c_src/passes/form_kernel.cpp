#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/passes.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using namespace ir;

[[noreturn]] void refuse_inner_pipeline(const Instruction& instruction) {
  throw Refusal(instruction.line, "its function holds another pipeline",
                "The inner pipeline is compiled by itself. If it is the same for every element, "
                "run it once before this one.");
}

class KernelForming : public Rewriter {
 public:
  using Rewriter::Rewriter;

  Function form() {
    const auto& body = source_.root.body;
    const auto loop = std::ranges::find(body, Op::Loop, &Instruction::op);
    if (loop == body.end()) throw InternalError("the site has no loop");

    for (auto each = body.begin(); each != loop; ++each) {
      if (each->op != Op::ListStart) copy(*each);
    }
    each_element(*loop);
    for (auto each = loop + 1; each != body.end(); ++each) {
      if (each->op != Op::ListEnd) refuse_inner_pipeline(*each);
    }
    return out_.finish();
  }

 private:
  void each_element(const Instruction& loop) {
    const Region& body = loop.regions[0];
    state_ = body.parameters[1];
    out_.open();
    rename({body.parameters[0]}, {out_.make(Op::Element, Type::Term)});
    rewrite_body(body);
    std::vector<Region> regions;
    regions.push_back(out_.close());
    out_.nest(Op::EachElement, {}, std::move(regions));
  }

  void rewrite(const Instruction& instruction) override {
    const Values& operands = instruction.operands;
    if (instruction.op == Op::Loop) refuse_inner_pipeline(instruction);
    if (instruction.op == Op::ListAppend && operands[0] == state_) {
      out_.effect(Op::Emit, {renamed(operands[1])});
    } else if (instruction.op == Op::Add && operands[1] == state_) {
      out_.effect(Op::Sum, {renamed(operands[0])});
    } else {
      copy(instruction);
    }
  }

  Value state_;
};

}  // namespace

Function form_kernel(const Function& function) { return KernelForming(function).form(); }

}  // namespace pelemay
