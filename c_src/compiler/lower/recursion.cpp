// Calls of the site's own functions. One that is not recursive is inlined. A group that call each
// other become one loop, which runs one of them each iteration, inside a Recursion for the calls
// that are no tail calls.
#include <algorithm>
#include <utility>

#include "compiler/lower/library/library.hpp"
#include "compiler/lower/lowering.hpp"
#include "compiler/refusals.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

bool same_functions(const std::vector<Partial>& a, const std::vector<Partial>& b) {
  return std::ranges::equal(a, b, [](const Partial& x, const Partial& y) {
    const auto* left = x.as<Closure>();
    const auto* right = y.as<Closure>();
    if (left == nullptr || right == nullptr) return left == right;
    return left->serial == right->serial && left->code->text == right->code->text;
  });
}

}  // namespace

Partial Lowering::call_definition(const Node& definition, std::vector<Partial> arguments) {
  // Another module's, which is read only when the site is loaded.
  if (definition.children.empty()) {
    for (const Partial& argument : arguments) discard(out_, argument);
    return {out_.runtime_call(pelemay_new_map, {})};
  }

  const Node* const group = calls_.group_of(&definition);
  if (group == nullptr) {
    out_.spend(costs::kLocalCall);
    return in_scope({nullptr, scope_.entries},
                    [&] { return clauses(definition.children, std::move(arguments)); });
  }

  for (Partial& argument : arguments) {
    if (argument.as<Closure>() == nullptr) argument = {force(out_, argument)};
  }
  if (out_.for_blocks) return unrolled(definition, std::move(arguments));
  const auto own = std::ranges::find(scope_.entries, group, &Entry::group);
  if (calls_.is_generator(definition)) {
    const auto run = [this, &definition, arguments, scope = scope_](const Sink& sink) {
      may_not_end(definition);
      in_scope(scope, [&] { return Partial{enter(definition, arguments, &sink)}; });
    };
    return {Sequence{.run = run, .eager = true, .must_run = true}};
  }

  may_not_end(definition);
  if (own == scope_.entries.end()) return {enter(definition, std::move(arguments))};

  go_to(**own, definition, arguments);
  out_.spend(costs::kFrame);
  out_.effect(Op::Recur, {}, open_entries_ - 1 - (*own)->level);
  return {out_.get((*own)->result)};
}

void Lowering::may_not_end(const Node& code) {
  if (out_.runs_ahead)
    refuse_code(code, "code that may not end in a stream that is zipped, joined or sorted");
  note_endless_code();
}

void Lowering::note_endless_code() {
  if (out_.partitioner != nullptr) return out_.partitioner->note_endless_code();
  order_.note_endless_code();
}

Value Lowering::enter(const Node& definition, std::vector<Partial> arguments, const Sink* sink) {
  bool counts_from_literal = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* value = arguments[i].as<Value>();
    if (value == nullptr) continue;
    counts_from_literal |= out_.integer_of(*value).has_value();
    arguments[i] = {
        out_.term(Op::Unbox, {*value}, static_cast<Wide>(CallGraph::use_of(definition, i)))};
  }

  Entry entry{calls_.group_of(&definition), out_.depth(), open_entries_++, functions_, sink};
  const bool builds_list = sink == nullptr && calls_.builds_lists(entry.group);
  entry.which = out_.unset_variable();
  entry.goes_on = out_.variable(out_.boolean(false));
  entry.result = out_.unset_variable();
  entry.nothing = out_.get(out_.unset_variable());
  Scope inner{nullptr, scope_.entries};
  inner.entries.push_back(&entry);
  const auto run = [&](const Node& function, std::vector<Partial> subjects) {
    in_scope(inner, [&] { return clauses(function.children, std::move(subjects)); });
  };

  // Its first iteration may turn such an integer into a float, and the loop then has only floats.
  const bool peels = counts_from_literal && calls_.is_simple_loop(definition);
  if (!peels) go_to(entry, definition, arguments);
  out_.open();
  if (builds_list) {
    entry.list = out_.term(Op::ListStart);
    entry.appended = out_.variable(out_.boolean(false));
  }
  if (peels) run(definition, arguments);

  out_.repeat_while(
      [&] { return out_.is_true(out_.get(entry.goes_on)); },
      [&] {
        const Value which = out_.get(entry.which);
        out_.set(entry.goes_on, out_.boolean(false));
        const bool is_alone = calls_.is_simple_loop(definition) &&
                              std::ranges::none_of(arguments, [](const Partial& each) {
                                return each.as<Closure>() != nullptr;
                              });
        // Lowering one may add others.
        for (size_t i = 0; i < entry.members.size(); ++i) {
          const Entry::Member member = entry.members[i];
          out_.when(is_alone && i == 0 ? out_.truth(true) : out_.same(which, out_.integer(i)), [&] {
            std::vector<Partial> subjects = member.parameters;
            for (Partial& subject : subjects) {
              if (const auto* variable = subject.as<Value>()) subject = {out_.get(*variable)};
            }
            run(*member.definition, subjects);
          });
        }
        if (is_alone && entry.members.size() > 1) refuse_function(definition.line);
      });

  if (builds_list) {
    out_.when(out_.is_true(out_.get(entry.appended)), [&] {
      const Value tail = out_.get(entry.result);
      out_.require(out_.is_list(tail));
      out_.set(entry.result, out_.term(Op::ListEnd, {entry.list, tail}));
    });
  }
  out_.nest(Op::Recursion, {}, out_.close());
  --open_entries_;
  return out_.get(entry.result);
}

// A function has one copy in the loop for each set of functions that it is passed.
void Lowering::go_to(Entry& entry, const Node& definition, const std::vector<Partial>& arguments) {
  auto member = std::ranges::find_if(entry.members, [&](const Entry::Member& each) {
    return each.definition == &definition && same_functions(each.parameters, arguments);
  });
  if (member == entry.members.end()) {
    std::vector<Partial> parameters = arguments;
    for (Partial& parameter : parameters) {
      const auto* function = parameter.as<Closure>();
      if (function == nullptr) parameter = {out_.variable_at(entry.depth, ir::Type::Term)};
      if (function != nullptr && function->serial > entry.last_outer_function) {
        throw Refusal(parameter.line, "it passes a new function to each level of a recursion",
                      "Pass the same function down, and its data as arguments.");
      }
    }
    member = entry.members.insert(member, {&definition, std::move(parameters)});
  }

  for (size_t i = 0; i < arguments.size(); ++i) {
    if (const auto* variable = member->parameters[i].as<Value>())
      out_.set(*variable, force(out_, arguments[i]));
  }
  out_.set(entry.which, out_.integer(member - entry.members.begin()));
  out_.set(entry.goes_on, out_.boolean(true));
  out_.spend(costs::kLocalCall);
}

// `[head | call]` is a tail call too, after `head` has gone on the end of the list so far.
Value Lowering::give_result(const Node& node) {
  Entry& entry = *scope_.entries.back();
  if (!calls_.ends_in_call(node, entry.group)) {
    out_.set(entry.result, force(out_, form(node)));
  } else if (node.form == Form::Cons) {
    const Value element = value(node.children[0]);
    if (entry.sink != nullptr) {
      entry.sink->take(element);
    } else {
      out_.effect(Op::ListAppend, {entry.list, element});
      out_.set(entry.appended, out_.boolean(true));
    }
    out_.spend(costs::kConsOfCall);
    give_result(node.children[1]);
  } else {
    std::vector<Partial> arguments;
    for (const Node& child : node.children) {
      Partial argument = evaluate(child);
      arguments.push_back(argument.as<Closure>() != nullptr ? argument
                                                            : Partial{force(out_, argument)});
    }
    go_to(entry, *calls_.find(node.text), arguments);
  }
  return entry.nothing;
}

}  // namespace pelemay
