// A block kernel is the work for one element, which a back end runs on a vector of them. It has no
// loops, variables or memory of its own.
#include <algorithm>

#include "compiler/lower/lowering.hpp"
#include "compiler/lower/unrolling.hpp"
#include "compiler/refusals.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using namespace ir;

class BlockTarget : public LoweringTarget {
 public:
  Value filter(Value passes) override { return passes; }
  Value member(Op test, Value element, Wide input, const Lazy<Value>&) override {
    return out.box(out.apply(test, {element}, input));
  }
  Partial recursion(const Node& definition, const Partials& arguments, const Inliner& body,
                    const Inliner&) override {
    if (!unroller) refuse_size(definition.line);
    return unroller->call(definition, arguments, body);
  }

  std::optional<Unroller> unroller;
};

// Vector code is one loop that gives a result for every element, with only constants before it.
bool is_vector_code(const Region& root) {
  const auto is_scalar = [](const Instruction& each) { return info(each.op).has(kScalarOnly); };
  const auto is_work = [](const Instruction& each) {
    return each.op != Op::Input && each.op != Op::Const && each.op != Op::Box &&
           each.op != Op::Atom && each.op != Op::Spend;
  };
  const auto gives = [](const Instruction& i) { return i.op == Op::Emit || i.op == Op::Sum; };
  return !any_of(root, is_scalar) && count_instructions(root, Op::EachElement) == 1 &&
         root.body.back().op == Op::EachElement && std::ranges::count_if(root.body, is_work) == 1 &&
         std::ranges::any_of(root.body.back().regions[0].body, gives);
}

}  // namespace

std::optional<Function> lower_for_blocks(const SiteTree& site, bool unrolls) try {
  BlockTarget target;
  ElixirBuilder& out = target.out;
  if (unrolls) target.unroller.emplace(out);
  Lowering lowering(target, site);
  lowering.inputs[0] = {Sequence{[&out](const Sink& sink) {
    out.open();
    sink.take(out.term(Op::Element));
    out.nest(Op::EachElement, {}, out.close());
  }}};

  const Node& root = site.code.children[0];
  const bool sums = root.form == Form::Call && root.text == "Enum.sum/1";
  const Partial result = lowering.evaluate(sums ? root.children.at(0) : root);
  if (sums ? result.as<Sequence>() == nullptr : !result.is_eager()) return std::nullopt;
  each(out, *result.as<Sequence>(), [&](Value element) {
    if (sums) out.spend(costs::kTermOfBlockSum);
    out.effect(sums ? Op::Sum : Op::Emit, {element});
  });
  Function function = out.finish();
  return is_vector_code(function.root) ? std::optional(std::move(function)) : std::nullopt;
} catch (const Refusal&) {
  return std::nullopt;  // The site needs its source as a list, or has a real loop.
}

}  // namespace pelemay
