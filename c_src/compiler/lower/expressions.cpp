// This file evaluates expressions, and inlines the functions that they call.
#include <charconv>

#include "compiler/lower/library/library.hpp"
#include "compiler/lower/lowering.hpp"
#include "compiler/refusals.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using namespace ir;

Wide integer_literal(const Node& node) {
  const bool negative = node.text.starts_with('-');
  Wide value = 0;
  for (const char digit : std::string_view(node.text).substr(negative ? 1 : 0)) {
    if (__builtin_mul_overflow(value, 10, &value) ||
        __builtin_add_overflow(value, digit - '0', &value)) {
      throw Refusal(node.line, "it has an integer of more than 127 bits",
                    "Move that step to a stage of its own to compile the rest.");
    }
  }
  return negative ? -value : value;
}

double float_literal(const Node& node) {
  uint64_t bits = 0;
  for (const char byte : node.text) bits = bits << 8 | static_cast<uint8_t>(byte);
  return std::bit_cast<double>(bits);
}

size_t number_below(size_t limit, std::string_view text) {
  size_t number = limit;
  std::from_chars(text.data(), text.data() + text.size(), number);
  if (number >= limit) throw InternalError("the serialised site has an index out of range");
  return number;
}

Nodes definitions_of(const Node& site) {
  if (site.form != Form::Site) throw InternalError("the serialised site is damaged");
  return Nodes(site.children).subspan(1);
}

// `inputs_of` returns one more than the last input that the code reads.
size_t inputs_of(const Node& code, size_t limit) {
  size_t count = code.form == Form::Input ? number_below(limit, code.text) + 1 : 1;
  for (const Node& child : code.children) count = std::max(count, inputs_of(child, limit));
  return count;
}

}  // namespace

// The expression's inputs come first, so that each is opened once and not for every element. Any
// other is a literal of some function, and is loaded where it is used.
Lowering::Lowering(LoweringTarget& target, const SiteTree& site)
    : out_(target.out),
      facts_(new Facts{leaking_variables(site.code),
                       {site.code.children.at(0), definitions_of(site.code)},
                       site.inputs,
                       site.atoms}) {
  out_.set_line(site.code.children[0].line);
  const size_t count = std::min(inputs_of(site.code.children[0], site.inputs), kMaxCaptures + 1);
  for (size_t index = 0; index < count; ++index)
    inputs[index] = out_.input(static_cast<int>(index));
}

Lowering::Lowering(LoweringTarget& target, const Lowering& caller)
    : out_(target.out), facts_(caller.facts_) {
  out_.set_location(caller.out_.location());
}

Partial Lowering::input(const Node& node) {
  const size_t index = number_below(facts_->inputs, node.text);
  return inputs.contains(index) ? inputs.at(index) : out_.input(static_cast<int>(index));
}

Partial Lowering::evaluate(const Node& node) {
  // Inlining can multiply the code at every level.
  if (++evaluated_ > 2 * kMaxNodes) refuse_size(node.line);
  const AtLine of_node(out_, node.line);
  if (calls_.is_result(node) && !scope_.entries.empty()) return give_result(node);
  Partial result = form(node);
  result.line = node.line;
  auto* const sequence = std::get_if<Sequence>(&result.is);
  if (sequence != nullptr && sequence->line == 0) sequence->line = out_.location().line;
  return out_.target.stage(node, std::move(result));
}

Partial Lowering::form(const Node& node) {
  const Nodes children = node.children;
  switch (node.form) {
    case Form::Integer: return out_.integer(integer_literal(node));
    case Form::Float: return out_.box(out_.real(float_literal(node)));
    case Form::Atom: return out_.atom(static_cast<int>(number_below(facts_->atoms, node.text)));
    case Form::Variable: return variable(node);
    case Form::Input: return input(node);
    case Form::Call: return call(node);
    case Form::Apply: return apply(node);
    case Form::Fn:
    case Form::Capture: return {closure(node)};
    case Form::Case: return clauses(children.subspan(1), {evaluate(children[0])});
    case Form::Cond: return conditions(children);
    case Form::Block: return block(children);
    case Form::For: return comprehension(node);
    case Form::Raise: return out_.raise();
    case Form::List: return {evaluate_all(children)};
    case Form::Tuple: return out_.tuple(values(children));
    case Form::Bits:
      if (out_.in_guard) refuse_code(node, "a binary that a guard builds");
      return bitstring(children);
    case Form::Map: {
      const Values pairs = values(children);
      return put_all(out_.runtime_call(pelemay_new_map), pairs);
    }
    case Form::Update:
    case Form::Record: return update(node);
    case Form::Match: {
      const Value subject = value(children[1]);
      must_match(children[0], subject, {});
      return subject;
    }
    case Form::Cons: {
      const Values parts = values(children);
      return out_.cons(parts[0], parts[1]);
    }
    default: throw InternalError("the serialised site has a pattern for an expression");
  }
}

Values Lowering::values(Nodes nodes) {
  Values all;
  for (const Node& node : nodes) all.push_back(value(node));
  return all;
}

Partials Lowering::evaluate_all(Nodes nodes) {
  Partials all;
  for (const Node& node : nodes) all.push_back(evaluate(node));
  return all;
}

Partial Lowering::call(const Node& node) {
  if (node.text == ":erlang.andalso/2") return short_circuit(node, false);
  if (node.text == ":erlang.orelse/2") return short_circuit(node, true);
  if (node.text == "Enum.member?/2" && node.children.at(0).text.starts_with("Range.new/")) {
    const Values fields = values(node.children[0].children);
    return out_.box(in_new_range(out_, value(node.children.at(1)), fields));
  }
  if (!library().contains(node.text) && calls_.find(node.text) == nullptr) refuse_call(node);
  if (node.text == "Stream.iterate/2") out_.target.before_endless_code();
  return call_by_name(node, evaluate_all(node.children));
}

Partial Lowering::call_by_name(const Node& node, Partials arguments) {
  const AtLine of_call(out_, node.line);
  if (const auto list = end_accumulator(node, arguments)) return *list;
  if (const Node* definition = calls_.find(node.text))
    return call_definition(*definition, std::move(arguments));
  if (!library().contains(node.text)) refuse_call(node);
  return Arguments(out_, node, std::move(arguments)).pass_to(node.text);
}

Partial Lowering::apply(const Node& node) {
  const Partial callee = evaluate(node.children[0]);
  const auto* function = callee.as<Closure>();
  if (function == nullptr) refuse_function(node.line);
  const Partials arguments = evaluate_all(Nodes(node.children).subspan(1));
  return function->arity == arguments.size() ? function->call(arguments) : out_.raise();
}

Closure Lowering::closure(const Node& node) {
  constexpr size_t kArities = 256;
  const bool is_named = node.form == Form::Capture;
  const auto whole = [=, this, &node, scope = scope_](const Partials& arguments) {
    const AtLine of_function(out_, node.line);
    out_.spend(costs::kClosureCall);
    return in_scope(scope, [&] {
      return is_named ? call_by_name(node, arguments) : clauses(node.children, arguments);
    });
  };
  if (is_named)
    return {&node, number_below(kArities, node.text.substr(node.text.rfind('/') + 1)), whole};
  const auto part = [this, &node, scope = scope_](const Node& body, const Partials& arguments) {
    return in_scope(scope, [&] { return only_clause(node.children[0], body, arguments); });
  };
  return {&node, node.children.at(0).children[0].children.size(), whole, part, ++closures_};
}

Value Lowering::short_circuit(const Node& node, bool decisive) {
  const Value left = value(node.children.at(0));
  const Value decided = out_.boolean(decisive);
  const auto right = [&] { return value(node.children.at(1)); };
  return out_.raise_unless(out_.is_boolean(left),
                           [&] { return out_.choose(out_.same(left, decided), decided, right); });
}

Partial Lowering::block(Nodes steps) {
  for (; steps.size() > 1; steps = steps.subspan(1)) {
    const Node& step = steps[0];
    const AtLine of_step(out_, step.line);
    if (step.form == Form::Match) {
      must_match(step.children[0], evaluate(step.children[1]), steps.subspan(1));
    } else {
      discard(out_, evaluate(step));
    }
  }
  return evaluate(steps[0]);
}

Value Lowering::conditions(Nodes rest) {
  if (rest.empty()) return out_.raise();
  return out_.choose(
      out_.is_truthy(value(rest[0])), [&] { return value(rest[1]); },
      [&] { return conditions(rest.subspan(2)); });
}

Value Lowering::put_all(Value map, std::span<const Value> pairs) {
  for (size_t i = 0; i < pairs.size(); i += 2) map = out_.put(map, pairs[i], pairs[i + 1]);
  return map;
}

Value Lowering::update(const Node& node) {
  const Values parts = values(node.children);
  bool atoms_only = true;
  for (size_t i = 1; i < parts.size(); i += 2) {
    if (node.form == Form::Update) out_.raise_unless(out_.has_key(parts[0], parts[i]));
    atoms_only &= out_.atom_of(parts[i]) > kTrueAtom;
  }
  return atoms_only ? out_.term(Op::Update, parts) : put_all(parts[0], std::span(parts).subspan(1));
}

Partial Lowering::variable(const Node& node) const {
  for (const Binding* each = scope_.variables.get(); each != nullptr; each = each->outer.get()) {
    if (each->name == node.text) return each->value;
  }
  throw InternalError("the serialised site has an unbound variable");
}

void Lowering::bind(const Node& variable, Partial value) {
  scope_.variables =
      std::make_shared<Binding>(Binding{variable.text, std::move(value), scope_.variables});
}

}  // namespace pelemay
