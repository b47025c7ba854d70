// This file defines the sorts. The runtime sorts by keys in term order, so a sorter compiles only
// if its code is seen to compare the same key of both its arguments.
#include <algorithm>

#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using namespace ir;
using Partners = std::map<std::string, std::string>;

struct Order {
  int flags = 0;
  Transform key;  // This is empty if the sorter compares its arguments themselves.
};

std::optional<int> flags_of_comparison(const std::string& name) {
  if (name == ":erlang.=</2") return 0;
  if (name == ":erlang.>=/2") return PELEMAY_DESCENDING;
  if (name == ":erlang.</2") return PELEMAY_UNSTABLE;
  if (name == ":erlang.>/2") return PELEMAY_UNSTABLE | PELEMAY_DESCENDING;
  return std::nullopt;
}

// `pair_up` pairs the variables of two patterns, and returns whether they are otherwise the same.
bool pair_up(const Node& a, const Node& b, Partners& partners) {
  if (a.form != b.form || a.form == Form::Pin) return false;
  if (a.form == Form::Variable) return partners.emplace(a.text, b.text).second;
  const auto alike = [&](const Node& x, const Node& y) { return pair_up(x, y, partners); };
  return a.text == b.text && std::ranges::equal(a.children, b.children, alike);
}

// `mirrors` returns whether `b` is `a` with each variable replaced by its partner. `a` itself must
// use no partner.
bool mirrors(const Node& a, const Node& b, const Partners& partners) {
  if (a.form != b.form) return false;
  if (a.form == Form::Variable) {
    for (const auto& [name, partner] : partners) {
      if (a.text == name || a.text == partner) return a.text == name && b.text == partner;
    }
  }
  const auto alike = [&](const Node& x, const Node& y) { return mirrors(x, y, partners); };
  return a.text == b.text && std::ranges::equal(a.children, b.children, alike);
}

// `order_of_lambda` recognises a sorter such as `fn a, b -> a.age >= b.age end`.
std::optional<Order> order_of_lambda(ElixirBuilder& out, const Closure& sorter) {
  const Node& code = *sorter.code;
  if (code.children.size() != 1 || !code.children[0].children[1].children.empty())
    return std::nullopt;
  const auto& patterns = code.children[0].children[0].children;
  const Node& body = code.children[0].children[2];
  const auto flags = body.form == Form::Call ? flags_of_comparison(body.text) : std::nullopt;
  Partners partners;
  if (!flags || !pair_up(patterns[0], patterns[1], partners)) return std::nullopt;

  const bool forward = mirrors(body.children.at(0), body.children.at(1), partners);
  if (!forward && !mirrors(body.children[1], body.children[0], partners)) return std::nullopt;
  // Elixir calls no sorter on a single element, so the key may be computed ahead of need.
  const auto key = [&out, &sorter, &body](Value x) {
    out.run_ahead(true, [&] { x = force(out, sorter.part(body.children[0], {x, x})); });
    return x;
  };
  return Order{*flags ^ (forward ? 0 : PELEMAY_DESCENDING), key};
}

// `order_of` returns the flags as a value, because :asc or :desc may be in a variable.
std::pair<Value, Order> order_of(ElixirBuilder& out, const Arguments& call, size_t index,
                                 int plain) {
  if (call.size() <= index) return {out.integer(plain), {}};
  if (call[index].as<Closure>() == nullptr) {
    const Value name = call.value(index);
    const Value falls = out.same(name, out.atom(kDescAtom));
    out.require(out.either(falls, out.same(name, out.atom(kAscAtom))), BailoutReason::OddSorter);
    return {out.choose(falls, out.integer(plain | PELEMAY_DESCENDING), out.integer(plain)), {}};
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
      return out.runtime_call(pelemay_sort, {to_list(out, call.items(0)), flags});

    const Value list = out.start_list();
    const auto with_key = [&](Value x) {
      const Value mapped = by_key ? call.call(1, {x}) : x;
      return Values{order.key ? order.key(mapped) : mapped, x};
    };
    each_prepared(out, call.sequence(0), call.code(), 2, with_key, [&](const Values& pair) {
      for (const Value part : pair) out.append_to(list, part);
    });
    return out.runtime_call(pelemay_sort,
                            {out.end_list(list), out.add(flags, out.integer(PELEMAY_KEYED))});
  };
}

}  // namespace

void define_sorts(Library& library) {
  define(library, "Enum.sort", {1, 2}, sort(false));
  define(library, "Enum.sort_by", {2, 3}, sort(true));
}

}  // namespace pelemay
