// This file lowers calls of the site's own functions. A large one may be a procedure, and
// any other is inlined. A group
// that call each other becomes one loop by tail-call elimination, where a variable says which
// function runs next. `[head | call]` and `list ++ call` are tail calls too (tail recursion modulo
// cons). Any other call in the group is a Recur, which runs the loop afresh in a new frame.
//
//     defp gcd(a, 0), do: a                       Recursion {
//     defp gcd(a, b), do: gcd(b, rem(a, b))         Loop { output %goes_on } {
//                                                     Set %goes_on false
//                                                     If (Same %b 0) { Set %result %a } {
//                                                       %r = Rem %a %b; Set %a %b; Set %b %r
//                                                       Set %goes_on true
//                                                 } } }
#include <algorithm>
#include <ranges>

#include "compiler/analysis/accumulators.hpp"
#include "compiler/lower/lowering.hpp"
#include "compiler/refusals.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using namespace ir;

bool is_closure(const Partial& argument) { return argument.as<Closure>() != nullptr; }

// A function or a stream has no value to pass to a procedure.
bool holds_code(const Partial& argument) {
  const auto* list = argument.as<Partials>();
  return is_closure(argument) || (argument.as<Sequence>() != nullptr && !argument.is_eager()) ||
         (list != nullptr && std::ranges::any_of(*list, holds_code));
}

bool same_closure(const Partial& x, const Partial& y) {
  const auto* left = x.as<Closure>();
  const auto* right = y.as<Closure>();
  if (left == nullptr || right == nullptr) return left == right;
  return left->serial == right->serial && left->code->text == right->code->text;
}

}  // namespace

Partial Lowering::call_definition(const Node& definition, Partials arguments) {
  // Another module's function has no clauses until the site is loaded. Any term stands for it.
  if (definition.children.empty()) {
    for (const Partial& argument : arguments) discard(out_, argument);
    return out_.runtime_call(pelemay_new_map);
  }

  const bool is_open =
      std::ranges::count(scope_.entries, calls_.group_of(&definition), &Entry::group) > 0;
  const bool is_invoked = out_.target.procedures != nullptr && !is_open &&
                          calls_.suits_procedure(definition) && !calls_.is_generator(definition) &&
                          !out_.is_ahead() && !out_.collects_stream &&
                          std::ranges::none_of(arguments, holds_code);
  return is_invoked ? invoke(definition, arguments) : inline_call(definition, std::move(arguments));
}

Value Lowering::invoke(const Node& definition, const Partials& arguments) {
  const Values operands = force_each(out_, arguments);
  const auto [number, loops] = out_.target.procedures->callee(*this, definition);
  if (loops) {
    out_.target.before_endless_code();
    out_.growth.nests |= out_.is_in_a_loop();
    out_.growth.unrelated |= !out_.growth.driver;
  }
  return out_.term(Op::Invoke, operands, number);
}

void Lowering::procedure(const Node& definition) {
  const AtLine of_function(out_, definition.children[0].line);
  Partials parameters(definition.children[0].children[0].children.size());
  for (Partial& parameter : parameters) parameter = out_.term(Op::Parameter);
  out_.effect(Op::Return, {force(out_, inline_call(definition, std::move(parameters)))});
}

Partial Lowering::inline_call(const Node& definition, Partials arguments) {
  const auto inline_once = [&](const Partials& all) {
    out_.spend(costs::kLocalCall);
    return inline_body(definition, all);
  };
  if (calls_.group_of(&definition) == nullptr) return inline_once(arguments);
  for (Partial& argument : arguments) force_data(argument);
  return out_.target.recursion(definition, arguments, inline_once, [&](const Partials& all) {
    return call_recursion(definition, all);
  });
}

Partial Lowering::inline_body(const Node& definition, const Partials& arguments) {
  const AtLine of_function(out_, definition.children[0].line);
  return in_scope({{}, scope_.entries}, [&] { return clauses(definition.children, arguments); });
}

// A recursion can pass a function on as it is, but a pipeline must be a list.
void Lowering::force_data(Partial& argument) {
  if (!is_closure(argument)) argument = force(out_, argument);
}

Partial Lowering::call_recursion(const Node& definition, const Partials& arguments) {
  if (calls_.is_generator(definition)) {
    const auto run = [this, &definition, arguments, scope = scope_](const Sink& sink) {
      may_not_end(definition);
      in_scope(scope, [&] { enter(definition, arguments, &sink); });
    };
    return {Sequence{.run = run, .eager = true, .must_run = true}};
  }

  may_not_end(definition);
  const auto entry = std::ranges::find(scope_.entries, calls_.group_of(&definition), &Entry::group);
  if (entry == scope_.entries.end()) return enter(definition, arguments);
  go_to(**entry, definition, arguments);
  out_.spend(costs::kFrame);
  out_.effect(Op::Recur, {}, open_entries_ - 1 - (*entry)->level);
  return out_.get((*entry)->result);
}

void Lowering::may_not_end(const Node& code) {
  if (out_.collects_stream)
    refuse_code(code, "code that may not end in a stream that is zipped, joined or sorted");
  out_.target.before_endless_code();
}

namespace {

// `empty_accumulator` returns the reversed accumulator, if this call starts it as [].
std::optional<size_t> empty_accumulator(const CallGraph& calls, ElixirBuilder& out,
                                        const Node& definition, const Partials& arguments) {
  const std::optional<size_t> accumulator = reversed_accumulator(calls, definition);
  const auto* start = accumulator ? arguments[*accumulator].as<Value>() : nullptr;
  return start != nullptr && *start == out.empty_list() ? accumulator : std::nullopt;
}

// `unbox_arguments` returns whether any of them is a literal integer.
bool unbox_arguments(ElixirBuilder& out, const Node& definition, Partials& arguments,
                     std::optional<size_t> accumulator) {
  bool has_literal = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* value = arguments[i].as<Value>();
    if (value == nullptr || i == accumulator) continue;
    has_literal |= out.integer_of(*value).has_value();
    arguments[i] = out.term(Op::Unbox, {*value}, CallGraph::use_of(definition, i));
  }
  return has_literal;
}

void read_variables(ElixirBuilder& out, Partials& parameters) {
  for (Partial& parameter : parameters) {
    if (const auto* variable = parameter.as<Value>()) parameter = out.get(*variable);
  }
}

}  // namespace

Value Lowering::enter(const Node& definition, Partials arguments, const Sink* sink) {
  const std::optional<size_t> accumulator = empty_accumulator(calls_, out_, definition, arguments);
  const bool counts_from_literal = unbox_arguments(out_, definition, arguments, accumulator);

  Entry entry{calls_.group_of(&definition), out_.depth(), open_entries_++, closures_, sink};
  const bool builds_list = sink == nullptr && calls_.builds_lists(entry.group);
  entry.which = out_.unset_variable();
  entry.goes_on = out_.flag();
  entry.result = out_.unset_variable();
  entry.nothing = out_.get(out_.unset_variable());
  entry.accumulator = accumulator;
  if (accumulator) arguments[*accumulator] = entry.token = out_.get(out_.variable(out_.integer(0)));
  scope_.entries.push_back(&entry);

  // The first iteration may turn a literal integer into a float. Peeling it leaves a loop of
  // floats.
  const bool is_simple = calls_.is_simple_loop(definition);
  const bool peels = counts_from_literal && is_simple;
  if (!peels) go_to(entry, definition, arguments);
  out_.open();
  if (builds_list || accumulator) entry.list = out_.start_list();
  if (builds_list) entry.appended = out_.flag();
  if (peels) inline_body(definition, arguments);

  const auto iteration = [&] {
    const Value which = out_.get(entry.which);
    out_.set_flag(entry.goes_on, false);
    const bool is_alone = is_simple && std::ranges::none_of(arguments, is_closure);
    // Lowering one member may add others.
    for (size_t i = 0; i < entry.members.size(); ++i) {
      Entry::Member member = entry.members[i];
      out_.when(is_alone && i == 0 ? out_.truth(true) : out_.same(which, out_.integer(i)), [&] {
        read_variables(out_, member.parameters);
        if (accumulator) member.parameters[*accumulator] = entry.token;
        inline_body(*member.definition, member.parameters);
      });
    }
    if (is_alone && entry.members.size() > 1) refuse_function(definition.line);
  };
  out_.repeat_while([&] { return out_.is_set(entry.goes_on); }, iteration);

  out_.when(builds_list ? out_.is_set(entry.appended) : out_.truth(false), [&] {
    if (calls_.concatenates(entry.group))
      out_.require(out_.is_list(out_.get(entry.result)), BailoutReason::NotAList);
    out_.set(entry.result, out_.term(Op::ListEnd, {entry.list, out_.get(entry.result)}));
  });
  out_.nest(Op::Recursion, {}, out_.close());
  scope_.entries.pop_back();
  --open_entries_;
  return out_.get(entry.result);
}

// A definition has one copy in the loop for each set of functions that it is passed.
void Lowering::go_to(Entry& entry, const Node& definition, const Partials& arguments) {
  auto member = std::ranges::find_if(entry.members, [&](const Entry::Member& each) {
    return each.definition == &definition &&
           std::ranges::equal(each.parameters, arguments, same_closure);
  });
  if (member == entry.members.end()) {
    member = entry.members.insert(member, {&definition, arguments});
    for (Partial& parameter : member->parameters) {
      if (!is_closure(parameter)) {
        parameter = out_.variable_at(entry.depth, Type::Term);
      } else if (parameter.as<Closure>()->serial > entry.last_outer_closure) {
        throw Refusal(parameter.line, "it passes a new function to each level of a recursion",
                      "Pass the same function down, and its data as arguments.");
      }
    }
  }

  for (size_t i = 0; i < arguments.size(); ++i) {
    if (const auto* variable = member->parameters[i].as<Value>())
      out_.set(*variable, force(out_, arguments[i]));
  }
  out_.set(entry.which, out_.integer(member - entry.members.begin()));
  out_.set_flag(entry.goes_on);
  out_.spend(costs::kLocalCall);
}

// `give_result` lowers an expression in tail position, which sets the loop's variables.
Value Lowering::give_result(const Node& node) {
  Entry& entry = *scope_.entries.back();
  if (!calls_.ends_in_call(node, entry.group)) {
    out_.set(entry.result, force(out_, form(node)));
  } else if (node.form == Form::Cons || CallGraph::is_append(node)) {
    give_front(entry, node);
    give_result(node.children[1]);
  } else {
    tail_call(entry, node);
  }
  return entry.nothing;
}

// `give_front` adds to the group's list what `node` puts in front of a call's result.
void Lowering::give_front(Entry& entry, const Node& node) {
  const auto add = [&](Value element) {
    out_.spend(costs::kConsOfCall);
    if (entry.sink != nullptr) return entry.sink->take(element);
    out_.append_to(entry.list, element);
  };
  const Partial front = evaluate(node.children[0]);
  if (node.form == Form::Cons) {
    add(force(out_, front));
  } else if (const auto* written = front.as<Partials>()) {
    for (const Value element : force_each(out_, *written)) add(element);
  } else {
    const Value list = force(out_, front);
    out_.require(out_.is_list(list), BailoutReason::NotAList);
    walk(out_, list).run({add});
  }
  if (entry.sink == nullptr) out_.set_flag(entry.appended);
}

void Lowering::tail_call(Entry& entry, const Node& call) {
  Partials arguments;
  for (const Node& child : call.children) {
    if (arguments.size() != entry.accumulator) {
      force_data(arguments.emplace_back(evaluate(child)));
      continue;
    }
    Values newest_first;
    for (const Node* rest = &child; rest->form == Form::Cons; rest = &rest->children[1])
      newest_first.push_back(value(rest->children[0]));
    for (const Value element : newest_first | std::views::reverse) {
      out_.spend(costs::kConsOfCall);
      out_.append_to(entry.list, element);
    }
    arguments.emplace_back(entry.token);
  }
  go_to(entry, *calls_.find(call.text), arguments);
}

// This gives the result of a call that reverses an accumulator which has been built forwards.
std::optional<Value> Lowering::end_accumulator(const Node& call, const Partials& arguments) {
  const auto* list = is_reversal(call) ? arguments.at(0).as<Value>() : nullptr;
  for (const Entry* entry : scope_.entries) {
    if (list == nullptr || *list != entry->token) continue;
    const Value tail = arguments.size() > 1 ? force(out_, arguments[1]) : out_.empty_list();
    return out_.term(Op::ListEnd, {entry->list, tail});
  }
  return std::nullopt;
}

}  // namespace pelemay
