#include "lower/library/library.hpp"
#include "lower/lowering.hpp"

namespace pelemay {

Staged Lowering::comprehension(const Node& node) {
  const Nodes steps = Nodes(node.children).first(node.children.size() - 2);
  const Staged target = staged(node.children[steps.size()]);
  const Node& body = node.children.back();

  if (node.text == "reduce") {
    const Value state = out_.variable(force(out_, target));
    qualifiers(steps,
               [&] { out_.set(state, force(out_, clauses(body.children, {{out_.get(state)}}))); });
    return {out_.get(state)};
  }

  const auto run = [this, steps, &body, scope = scope_](const Sink& sink) {
    in_scope(scope, [&] {
      qualifiers(steps, [&] { sink.take(value(body)); });
      return Staged{};
    });
  };
  return into(out_, {.run = run, .eager = true, .must_run = true}, target);
}

void Lowering::qualifiers(Nodes rest, const TermBuilder::Work& innermost) {
  if (rest.empty()) return innermost();
  const Node& step = rest[0];
  const auto go_on = [&] { qualifiers(rest.subspan(1), innermost); };
  if (step.form == Form::BitsGenerator) return generate_bits(step, go_on);
  if (step.form != Form::Generator) return out_.when(out_.is_truthy(value(step)), go_on);

  const Sequence source = to_sequence(out_, staged(step.children[0]), "for");
  each(out_, source, {[&, own = scope_](Value element) {
         out_.spend(10);
         // The source may be another function's code, which calls this from its own scope.
         in_scope(own, [&] {
           when_matched({{&step.children[1], element}}, step.children[2].children, go_on);
           return Staged{};
         });
       }});
}

}  // namespace pelemay
