
#include <charconv>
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

}  // namespace

Partial Lowering::evaluate(const Node& node) {
  // Inlining can multiply the code at every level.
  if (++lowered_ > 4 * kMaxNodes) refuse_size(node.line);
  out_.set_line(node.line);
  if (calls_.is_result(node) && !out_.for_blocks) return {give_result(node)};
  Partial result = form(node);
  result.line = node.line;
  return order_.admit(out_, node, std::move(result));
}

Partial Lowering::form(const Node& node) {
  const Nodes children = node.children;
  switch (node.form) {
    case Form::Integer: return {out_.integer(integer_literal(node))};
    case Form::Float: return {out_.box(out_.real(float_literal(node)))};
    case Form::Atom: return {out_.atom(static_cast<int>(number_below(atoms_, node.text)))};
    case Form::Variable: return variable(node);
    case Form::Input: return inputs_[number_below(inputs_.size(), node.text)];
    case Form::Call: return call(node);
    case Form::Apply: return apply(node);
    case Form::Fn: return {closure(node)};
    case Form::Capture: return {named_function(node)};
    case Form::Case: return clauses(children.subspan(1), {evaluate(children[0])});
    case Form::Cond: return {conditions(children)};
    case Form::Block: return block(children);
    case Form::For: return comprehension(node);
    case Form::Raise: return {out_.raise()};
    case Form::List: return {evaluate_all(children)};
    case Form::Tuple: return {out_.tuple(values(children))};
    case Form::Bits:
      if (in_guard_) refuse_code(node, "a binary that a guard builds");
      return {bitstring(children)};
    case Form::Map: return {new_map(children)};
    case Form::Update:
    case Form::Record: return {update(node)};
    case Form::Match: {
      const Partial subject = {value(children[1])};
      must_match(children[0], subject, {});
      return subject;
    }
    case Form::Cons: {
      const Values parts = values(children);
      out_.require(out_.is_list(parts[1]));
      return {out_.cons(parts[0], parts[1])};
    }
    default: throw InternalError("the serialised site has a pattern for an expression");
  }
}

Values Lowering::values(Nodes nodes) {
  Values all;
  for (const Node& node : nodes) all.push_back(value(node));
  return all;
}

std::vector<Partial> Lowering::evaluate_all(Nodes nodes) {
  std::vector<Partial> all;
  for (const Node& node : nodes) all.push_back(evaluate(node));
  return all;
}

Partial Lowering::call(const Node& node) {
  if (node.text == ":erlang.andalso/2") return {short_circuit(node, false)};
  if (node.text == ":erlang.orelse/2") return {short_circuit(node, true)};
  if (node.text == "Enum.member?/2" && node.children.at(0).text.starts_with("Range.new/")) {
    const Values fields = values(node.children[0].children);
    return {out_.box(in_new_range(out_, value(node.children.at(1)), fields))};
  }
  if (!library().contains(node.text) && calls_.find(node.text) == nullptr) refuse_call(node);
  if (node.text == "Stream.iterate/2") note_endless_code();
  return call_by_name(node, evaluate_all(node.children));
}

Partial Lowering::call_by_name(const Node& node, std::vector<Partial> arguments) {
  out_.set_line(node.line);
  if (const Node* own = calls_.find(node.text)) return call_definition(*own, std::move(arguments));

  const auto definition = library().find(node.text);
  if (definition == library().end()) refuse_call(node);
  return definition->second(out_, Arguments(out_, node, std::move(arguments)));
}

Partial Lowering::apply(const Node& node) {
  const Partial callee = evaluate(node.children[0]);
  const auto* function = callee.as<Closure>();
  if (function == nullptr) refuse_function(node.line);
  std::vector<Partial> arguments = evaluate_all(Nodes(node.children).subspan(1));
  if (function->arity != arguments.size()) return {out_.raise()};
  return function->call(std::move(arguments));
}

Closure Lowering::closure(const Node& node) {
  const size_t arity = node.children.at(0).children[0].children.size();
  const auto whole = [this, &node, scope = scope_](std::vector<Partial> arguments) {
    out_.spend(costs::kClosureCall);
    return in_scope(scope, [&] { return clauses(node.children, std::move(arguments)); });
  };
  const auto part = [this, &node, scope = scope_](const Node& body,
                                                  const std::vector<Partial>& arguments) {
    return in_scope(scope, [&] { return only_clause(node.children[0], body, arguments); });
  };
  return {&node, arity, whole, part, ++functions_};
}

Closure Lowering::named_function(const Node& node) {
  constexpr size_t kArities = 256;
  const size_t arity = number_below(kArities, node.text.substr(node.text.rfind('/') + 1));
  return {&node, arity, [this, &node, scope = scope_](std::vector<Partial> arguments) {
            out_.spend(costs::kClosureCall);
            return in_scope(scope, [&] { return call_by_name(node, std::move(arguments)); });
          }};
}

Value Lowering::short_circuit(const Node& node, bool decisive) {
  const Value left = value(node.children.at(0));
  const Value decided = out_.boolean(decisive);
  return out_.raise_unless(out_.is({Kind::Boolean}, left), [&] {
    return out_.choose(
        out_.same(left, decided), [=] { return decided; },
        [&] { return value(node.children.at(1)); });
  });
}

Partial Lowering::block(Nodes steps) {
  for (; steps.size() > 1; steps = steps.subspan(1)) {
    const Node& step = steps[0];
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

Value Lowering::new_map(Nodes pairs) {
  const Values parts = values(pairs);
  Value map = out_.runtime_call(pelemay_new_map, {});
  for (size_t i = 0; i < parts.size(); i += 2) {
    map = out_.runtime_call(pelemay_put, {map, parts[i], parts[i + 1]});
  }
  return map;
}

Value Lowering::update(const Node& node) {
  const Values parts = values(node.children);
  bool atoms_only = true;
  for (size_t i = 1; i < parts.size(); i += 2) {
    if (node.form == Form::Update) out_.fetch(parts[0], parts[i]);
    atoms_only &= out_.atom_of(parts[i]) > kTrueAtom;
  }
  if (atoms_only) return out_.term(Op::Update, parts);

  Value map = parts[0];
  for (size_t i = 1; i < parts.size(); i += 2) {
    map = out_.runtime_call(pelemay_put, {map, parts[i], parts[i + 1]});
  }
  return map;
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

Partial Lowering::in_scope(Scope scope, const std::function<Partial()>& work) {
  Scope outer = std::exchange(scope_, std::move(scope));
  Partial result = work();
  scope_ = std::move(outer);
  return result;
}

}  // namespace pelemay
