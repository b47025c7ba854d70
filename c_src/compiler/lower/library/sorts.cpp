// Sorts. The runtime sorts by keys in term order, so a sorter must be seen to compare keys.
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using ir::Op;
using ir::Value;

struct Order {
  int flags = 0;
  // The key of what the sorter is given, if that is not the key itself.
  std::function<Value(Value)> key;
};

std::optional<int> flags_of_comparison(const std::string& name) {
  if (name == ":erlang.=</2") return 0;
  if (name == ":erlang.>=/2") return PELEMAY_DESCENDING;
  if (name == ":erlang.</2") return PELEMAY_UNSTABLE;
  if (name == ":erlang.>/2") return PELEMAY_UNSTABLE | PELEMAY_DESCENDING;
  return std::nullopt;
}

// Pairs the variables of two patterns that are otherwise the same.
bool pair_up(const Node& a, const Node& b, std::map<std::string, std::string>& partners) {
  if (a.form != b.form || a.form == Form::Pin || a.children.size() != b.children.size())
    return false;
  if (a.form == Form::Variable) return partners.emplace(a.text, b.text).second;
  for (size_t i = 0; i < a.children.size(); ++i) {
    if (!pair_up(a.children[i], b.children[i], partners)) return false;
  }
  return a.text == b.text;
}

// Whether `b` is `a` with the partners for its variables, and `a` has none of those.
bool mirrors(const Node& a, const Node& b, const std::map<std::string, std::string>& partners) {
  if (a.form != b.form || a.children.size() != b.children.size()) return false;
  if (a.form == Form::Variable) {
    for (const auto& [own, partner] : partners) {
      if (a.text == own || a.text == partner) return a.text == own && b.text == partner;
    }
  }
  for (size_t i = 0; i < a.children.size(); ++i) {
    if (!mirrors(a.children[i], b.children[i], partners)) return false;
  }
  return a.text == b.text;
}

// As in `fn a, b -> a.age >= b.age end`.
std::optional<Order> order_of_lambda(ElixirBuilder& out, const Closure& sorter) {
  const Node& code = *sorter.code;
  if (code.children.size() != 1 || !code.children[0].children[1].children.empty())
    return std::nullopt;
  const auto& patterns = code.children[0].children[0].children;
  const Node& body = code.children[0].children[2];
  const auto flags = body.form == Form::Call ? flags_of_comparison(body.text) : std::nullopt;
  std::map<std::string, std::string> partners;
  if (!flags || !pair_up(patterns[0], patterns[1], partners)) return std::nullopt;

  const bool forward = mirrors(body.children.at(0), body.children.at(1), partners);
  if (!forward && !mirrors(body.children[1], body.children[0], partners)) return std::nullopt;
  return Order{*flags ^ (forward ? 0 : PELEMAY_DESCENDING), [&out, &sorter, &body](Value x) {
                 return force(out, sorter.part(body.children[0], {{x}, {x}}));
               }};
}

// Gives the flags as a value, since :asc or :desc may be in a variable.
std::pair<Value, Order> order_of(ElixirBuilder& out, const Arguments& call, size_t index,
                                 int plain) {
  if (call.size() <= index) return {out.integer(plain), {}};
  if (call[index].as<Closure>() == nullptr) {
    const Value name = call.value(index);
    const Value falls = out.same(name, out.atom(kDescAtom));
    out.require(out.either(falls, out.same(name, out.atom(kAscAtom))));
    return {out.pick(falls, out.integer(plain | PELEMAY_DESCENDING), out.integer(plain)), {}};
  }

  const Closure& sorter = call.function(index, 2);
  std::optional<Order> order;
  if (sorter.code->form == Form::Fn) order = order_of_lambda(out, sorter);
  if (const auto flags = flags_of_comparison(sorter.code->text)) order = Order{*flags};
  if (!order) call.refuse("a sorter that does not compare the same key of both its arguments");
  return {out.integer(order->flags), *order};
}

Definition sort(bool by_key) {
  return [by_key](ElixirBuilder& out, const Arguments& call) {
    const auto [flags, order] = order_of(out, call, by_key ? 2 : 1, by_key ? 0 : PELEMAY_UNSTABLE);
    if (!by_key && !order.key)
      return Partial{out.runtime_call(pelemay_sort, {to_list(out, call.items(0)), flags})};

    const Value list = out.term(Op::ListStart);
    const auto with_key = [&](Value x) {
      const Value mapped = by_key ? call.call(1, {x}) : x;
      return ir::Values{order.key ? order.key(mapped) : mapped, x};
    };
    each_prepared(out, call.sequence(0), call.place(), 2, with_key, [&](const ir::Values& pair) {
      for (const Value part : pair) out.effect(Op::ListAppend, {list, part});
    });
    return Partial{out.runtime_call(pelemay_sort, {out.term(Op::ListEnd, {list, out.empty_list()}),
                                                   out.add(flags, out.integer(PELEMAY_KEYED))})};
  };
}

}  // namespace

void define_sorts(Library& library) {
  define(library, "Enum.sort", {1, 2}, sort(false));
  define(library, "Enum.sort_by", {2, 3}, sort(true));
}

}  // namespace pelemay
