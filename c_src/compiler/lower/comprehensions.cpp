#include "compiler/lower/library/library.hpp"
#include "compiler/lower/lowering.hpp"
#include "support/errors.hpp"

namespace pelemay {

Partial Lowering::comprehension(const Node& node) {
  const Nodes steps = Nodes(node.children).first(node.children.size() - 2);
  if (steps.empty())
    throw InternalError("the serialised site has a comprehension with no generator");
  const Partial target = evaluate(node.children[steps.size()]);
  const Node& body = node.children.back();

  if (node.text == "reduce") {
    const Value state = out_.variable(force(out_, target));
    qualifiers(steps,
               [&] { out_.set(state, force(out_, clauses(body.children, {{out_.get(state)}}))); });
    return {out_.get(state)};
  }

  // Gives the sequence, with `first` for the loop of the first generator.
  const auto from = [this, steps, &body, scope = scope_](const Generating& first) {
    const auto run = [=, this, &body](const Sink& sink) {
      in_scope(scope, [&] {
        first([&] { qualifiers(steps.subspan(1), [&] { sink.take(value(body)); }); });
        return Partial{};
      });
    };
    return Sequence{.run = run, .eager = true, .must_run = true};
  };
  Sequence whole =
      from([this, steps](const ElixirBuilder::Work& go_on) { qualifiers(steps.first(1), go_on); });
  if (steps[0].form != Form::Generator && steps[0].form != Form::BitsGenerator)
    return into(out_, whole, target);
  whole.place = &node;
  whole.split = [this, steps, from, place = whole.place, scope = scope_] {
    Split split;
    in_scope(scope, [&] { return split = split_of_generator(steps[0], from), Partial{}; });
    split.places.push_back(place);
    return split;
  };
  return into(out_, whole, target);
}

Split Lowering::split_of_generator(const Node& step,
                                   const std::function<Sequence(const Generating&)>& from) {
  if (step.form == Form::Generator) {
    Split split = split_of(out_, to_sequence(out_, evaluate(step.children[0]), "for"));
    split.over = [this, &step, from, inner = std::move(split.over)](Value part) {
      return from([this, &step, source = inner(part)](const ElixirBuilder::Work& go_on) {
        generate(step, source, go_on);
      });
    };
    return split;
  }
  const int64_t stride = stride_of(step);
  return {.source = value(step.children.at(0)),
          .over =
              [this, &step, from](Value part) {
                return from([this, &step, part](const ElixirBuilder::Work& go_on) {
                  generate_bits(step, part, go_on);
                });
              },
          .stride = stride,
          .is_possible = stride > 0 && stride % 8 == 0};
}

void Lowering::qualifiers(Nodes rest, const ElixirBuilder::Work& innermost) {
  if (rest.empty()) return innermost();
  const Node& step = rest[0];
  const auto go_on = [&] { qualifiers(rest.subspan(1), innermost); };
  if (step.form == Form::BitsGenerator) return generate_bits(step, value(step.children[0]), go_on);
  if (step.form != Form::Generator) return out_.if_passed(out_.is_truthy(value(step)), go_on);
  generate(step, to_sequence(out_, evaluate(step.children[0]), "for"), go_on);
}

void Lowering::generate(const Node& step, const Sequence& source,
                        const ElixirBuilder::Work& each_match) {
  each(out_, source, {[&, own = scope_](Value element) {
         out_.spend(costs::kGeneratedElement);
         // The source may be another function's code, which calls this from its own scope.
         in_scope(own, [&] {
           when_matched({{&step.children[1], element}}, {}, each_match);
           return Partial{};
         });
       }});
}

}  // namespace pelemay
