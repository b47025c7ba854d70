#include "compiler/lower/lower.hpp"

#include <algorithm>

#include "backend/gpu/lower/axes.hpp"
#include "backend/gpu/lower/device_form.hpp"
#include "compiler/lower/lowering.hpp"
#include "compiler/lower/partition.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using ir::Op;
using ir::Value;

// Made first, so that an input is opened once and not for every element.
std::vector<Partial> inputs_of(ElixirBuilder& out, size_t count) {
  std::vector<Partial> inputs;
  for (size_t index = 0; index < count; ++index)
    inputs.emplace_back(out.input(static_cast<int>(index)));
  return inputs;
}

Lowering::Nodes definitions_of(const Node& site) {
  if (site.form != Form::Site) throw InternalError("the serialised site is damaged");
  return Lowering::Nodes(site.children).subspan(1);
}

ir::Function lower_whole(ElixirBuilder& out, const Node& site, SiteShape shape,
                         const CallGraph& calls, StageOrder& order) {
  Lowering lowering(out, site, calls, order, inputs_of(out, shape.inputs), shape.atoms);
  out.runtime_call(pelemay_finish, {force(out, lowering.evaluate(site.children[0]))});
  return out.finish();
}

bool is_vector_code(const ir::Function& function) {
  const bool fits = !any_of(function.root, [](const ir::Instruction& each) {
    return info(each.op).has(ir::kScalarOnly);
  });
  const size_t loops = count_instructions(function.root, Op::EachElement);
  const ir::Instruction& last = function.root.body.back();
  if (!fits || loops != 1 || last.op != Op::EachElement) return false;
  const auto is_work = [](const ir::Instruction& each) {
    return each.op != Op::Input && each.op != Op::Const && each.op != Op::Box &&
           each.op != Op::Atom && each.op != Op::Spend;
  };
  if (std::ranges::count_if(function.root.body, is_work) != 1) return false;
  const auto gives = [](const ir::Instruction& each) {
    return each.op == Op::Emit || each.op == Op::Sum;
  };
  return std::ranges::any_of(last.regions[0].body, gives);
}

}  // namespace

std::optional<ir::Function> lower_for_blocks(const Node& site, SiteShape shape) try {
  ElixirBuilder out;
  out.for_blocks = true;
  std::vector<Partial> inputs = inputs_of(out, shape.inputs);
  const auto each_element = [&out](const Sink& sink) {
    out.open();
    sink.take(out.term(Op::Element));
    out.nest(Op::EachElement, {}, out.close());
  };
  inputs.at(0) = {Sequence{.run = each_element}};

  const CallGraph calls(definitions_of(site));
  StageOrder order;
  Lowering lowering(out, site, calls, order, std::move(inputs), shape.atoms);
  const Node& root = site.children[0];
  const bool sums = root.form == Form::Call && root.text == "Enum.sum/1";
  const Partial result = lowering.evaluate(sums ? root.children.at(0) : root);
  const auto* sequence = result.as<Sequence>();
  if (sequence == nullptr || (!sums && !sequence->eager)) return std::nullopt;
  each(out, *sequence, {[&](Value element) {
         if (sums) out.spend(costs::kTermOfBlockSum);
         out.effect(sums ? Op::Sum : Op::Emit, {element});
       }});

  ir::Function function = out.finish();
  return is_vector_code(function) ? std::optional(std::move(function)) : std::nullopt;
} catch (const Refusal&) {
  return std::nullopt;  // It needs its source as a list.
}

// Stages may run in any order here: a device bails out on code that goes on for long.
DevicePlan lower_for_device(const Node& site, SiteShape shape) {
  constexpr int kMostInnerLoops = 3;
  const CallGraph calls(definitions_of(site));
  const auto lower = [&](int second_axis) {
    StageOrder order;
    Axes axes(second_axis);
    ElixirBuilder out;
    out.axes = &axes;
    const ir::Function lowered = lower_whole(out, site, shape, calls, order);
    return form_device_kernel(lowered, axes.plan, axes.combined);
  };

  // One axis is best, unless it would have to add up a whole other input for each element.
  std::exception_ptr first_refusal;
  std::optional<DevicePlan> with_one_axis;
  for (int second_axis = 0; second_axis <= kMostInnerLoops; ++second_axis) {
    try {
      DevicePlan plan = lower(second_axis);
      if (with_one_axis && !plan.second_driver) continue;
      if (second_axis > 0 || plan.combine != DevicePlan::Combine::Sum || plan.adds_once)
        return plan;
      with_one_axis = std::move(plan);
    } catch (const Refusal&) {
      if (!first_refusal) first_refusal = std::current_exception();
    }
  }
  if (!with_one_axis) std::rethrow_exception(first_refusal);
  return std::move(*with_one_axis);
}

LoweredProgram lower_as_program(const Node& site, SiteShape shape, bool partitions_work) {
  const CallGraph calls(definitions_of(site));
  StageOrder order;
  const auto lower = [&](ElixirBuilder& out) {
    out.order = &order;
    return lower_whole(out, site, shape, calls, order);
  };

  LoweredProgram lowered;
  do {
    ElixirBuilder out;
    lowered.program = lower(out);
    lowered.pace = out.pace;
  } while (order.must_lower_again());

  // A place that is refused may show others inside it.
  constexpr int kMostAttempts = 12;
  Partitioner partitioner;
  try {
    for (int attempt = 0; partitions_work && attempt < kMostAttempts; ++attempt) {
      ElixirBuilder out;
      out.partitioner = &partitioner;
      auto all = partitioner.separate(lower(out));
      if (all && all->size() > 1) lowered.partitioned = std::move(*all);
      if (all) break;
    }
  } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): one thread runs it.
  }
  return lowered;
}

}  // namespace pelemay
