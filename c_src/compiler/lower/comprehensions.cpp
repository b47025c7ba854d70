// A comprehension is a sequence. Its generators become nested loops, and its filters branches.
#include "compiler/lower/library/library.hpp"
#include "compiler/lower/lowering.hpp"

namespace pelemay {

using namespace ir;

// The decoder has checked that there is a step before the target and the body.
Partial Lowering::comprehension(const Node& node) {
  const Nodes steps = Nodes(node.children).first(node.children.size() - 2);
  const Partial target = evaluate(node.children[steps.size()]);
  const Node& body = node.children.back();

  if (node.text == "reduce") {
    const Value state = out_.variable(force(out_, target));
    qualifiers(steps,
               [&] { out_.set(state, force(out_, clauses(body.children, {out_.get(state)}))); });
    return out_.get(state);
  }

  // `from` returns the sequence in which `first` builds the loop of the first generator.
  const auto from = [this, steps, &body, scope = scope_](const Generating& first) {
    const auto run = [=, this, &body](const Sink& sink) {
      const auto innermost = [&] { sink.take(value(body)); };
      in_scope(scope, [&] { first([&] { qualifiers(steps.subspan(1), innermost); }); });
    };
    return Sequence{.run = run, .eager = true, .must_run = true};
  };
  Sequence whole = from([this, steps](const Work& go_on) { qualifiers(steps.first(1), go_on); });
  if (steps[0].form == Form::Generator || steps[0].form == Form::BitsGenerator) {
    whole.stage = &node;
    whole.split = [this, steps, from, &node, scope = scope_] {
      Split split = in_scope(scope, [&] { return split_of_generator(steps[0], from); });
      split.stages.push_back(&node);
      return split;
    };
  }
  return into(out_, whole, target);
}

Split Lowering::split_of_generator(const Node& step,
                                   const std::function<Sequence(const Generating&)>& from) {
  if (step.form == Form::Generator) {
    Split split = split_of(out_, to_sequence(out_, evaluate(step.children[0]), "for"));
    split.over = [this, &step, from, inner = std::move(split.over)](Value part) {
      const Sequence source = inner(part);
      return from([this, &step, source](const Work& go_on) { generate(step, source, go_on); });
    };
    return split;
  }
  const auto over = [this, &step, from](Value part) {
    return from([this, &step, part](const Work& go_on) { generate_bits(step, part, go_on); });
  };
  const int64_t stride = stride_of(step);
  return {value(step.children.at(0)), over, stride, false, stride > 0 && stride % 8 == 0};
}

void Lowering::qualifiers(Nodes rest, const Work& innermost) {
  if (rest.empty()) return innermost();
  const Node& step = rest[0];
  const auto go_on = [&, line = out_.location().line] {
    const AtLine of_comprehension(out_, line);
    qualifiers(rest.subspan(1), innermost);
  };
  const AtLine of_step(out_, step.line);
  if (step.form == Form::BitsGenerator) return generate_bits(step, value(step.children[0]), go_on);
  if (step.form == Form::Generator)
    return generate(step, to_sequence(out_, evaluate(step.children[0]), "for"), go_on);
  out_.when(out_.target.filter(out_.is_truthy(value(step))), go_on);
}

// The source may be another function's code, which takes each element in its own scope.
void Lowering::generate(const Node& step, const Sequence& source, const Work& each_match) {
  each(out_, source, [&, scope = scope_](Value element) {
    out_.spend(costs::kGeneratedElement);
    in_scope(scope, [&] { match({{&step.children[1], element}}, in_a_branch_, each_match); });
  });
}

}  // namespace pelemay
