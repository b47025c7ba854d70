// These two passes run only under `math: :fast`. `approximate_maths` lets a back end use another
// maths library and regroup a sum. `fuse_products` is floating-point contraction.
//
//     %1 = Math[sin] %0                  %1 = Math.approximate[sin] %0
//     %2 = Mul %1 %1             =>      %3 = ExactMulAdd %1 %1 %0
//     %3 = Add %2 %0
#include <map>

#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

class Fusing : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Instruction& instruction) override {
    const Op op = instruction.op;
    if (instruction.results.size() != 1 || source_.type_of(instruction.result()) != Type::F64)
      return copy(instruction);
    if (op == Op::Mul) products_[instruction.result()] = renamed(instruction.operands);
    // Float.round/2 and its kin take a product apart, and need it as it was rounded.
    if (op == Op::Math && instruction.math() == MathFn::Floor)
      products_.erase(instruction.operands[0]);
    // A vector sum is fused by the back end, which must still see that it is a sum.
    if ((op != Op::Add && op != Op::Sub) || instruction.has(kReassociates))
      return copy(instruction);

    for (size_t side = 0; side < 2; ++side) {
      const auto product = products_.find(instruction.operands[side]);
      if (product == products_.end()) continue;
      Values operands = product->second;
      operands.push_back(renamed(instruction.operands[1 - side]));
      if (Value& negated = operands[side == 0 ? 2 : 0]; op == Op::Sub)
        negated = out_.apply(Op::Neg, {negated});
      return rename(instruction.results, {out_.apply(Op::ExactMulAdd, operands)});
    }
    copy(instruction);
  }

  std::map<Value, Values> products_;
};

}  // namespace

Function approximate_maths(const Function& function) {
  Function marked = function;
  walk(marked.root, [&](Instruction& each) {
    if (each.calls_library() && each.math() != find_math("fmod")) each.flags |= kApproximate;
    if (each.op == Op::Sum && function.type_of(each.operands[0]) == Type::F64)
      each.flags |= kReassociates;
  });
  return marked;
}

Function fuse_products(const Function& function) { return Fusing(function).run(); }

}  // namespace pelemay
