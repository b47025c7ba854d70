// Comparisons, boolean operators and type guards.
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using ir::Op;
using ir::Value;

enum class Order : uint8_t { AsWritten, Swapped };
enum class Sense : uint8_t { Holds, Fails };

Definition comparison(Op op, Order order, Sense sense) {
  return binary([=](ElixirBuilder& out, Value a, Value b) {
    const Value holds = order == Order::Swapped ? out.apply(op, {b, a}) : out.apply(op, {a, b});
    return out.box(sense == Sense::Fails ? out.negated(holds) : holds);
  });
}

Value on_booleans(ElixirBuilder& out, Op op, Value a, Value b) {
  return out.raise_unless(out.both(out.is({Kind::Boolean}, a), out.is({Kind::Boolean}, b)),
                          [&] { return out.box(out.apply(op, {out.is_true(a), out.is_true(b)})); });
}

Definition type_guard(KindSet kinds) {
  return unary([=](ElixirBuilder& out, Value term) { return out.box(out.is(kinds, term)); });
}

}  // namespace

void define_logic(Library& library) {
  library[":erlang.</2"] = comparison(Op::Less, Order::AsWritten, Sense::Holds);
  library[":erlang.>/2"] = comparison(Op::Less, Order::Swapped, Sense::Holds);
  library[":erlang.=</2"] = comparison(Op::LessEqual, Order::AsWritten, Sense::Holds);
  library[":erlang.>=/2"] = comparison(Op::LessEqual, Order::Swapped, Sense::Holds);
  library[":erlang.==/2"] = comparison(Op::Equal, Order::AsWritten, Sense::Holds);
  library[":erlang./=/2"] = comparison(Op::Equal, Order::AsWritten, Sense::Fails);
  library[":erlang.=:=/2"] = comparison(Op::Same, Order::AsWritten, Sense::Holds);
  library[":erlang.=/=/2"] = comparison(Op::Same, Order::AsWritten, Sense::Fails);

  // Of two that compare equal, such as 1 and 1.0, both give the first.
  library[":erlang.min/2"] = binary([](ElixirBuilder& out, Value a, Value b) {
    return out.pick(out.apply(Op::Less, {b, a}), b, a);
  });
  library[":erlang.max/2"] = binary([](ElixirBuilder& out, Value a, Value b) {
    return out.pick(out.apply(Op::Less, {a, b}), b, a);
  });

  library[":erlang.not/1"] = unary([](ElixirBuilder& out, Value a) {
    return on_booleans(out, Op::Xor, a, out.atom(kTrueAtom));
  });
  for (const auto& [name, op] : {std::pair{"and", Op::And}, {"or", Op::Or}, {"xor", Op::Xor}}) {
    library[std::string(":erlang.") + name + "/2"] =
        binary([op](ElixirBuilder& out, Value a, Value b) { return on_booleans(out, op, a, b); });
  }

  library[":erlang.is_integer/1"] = type_guard({Kind::Integer});
  library[":erlang.is_float/1"] = type_guard({Kind::Float});
  library[":erlang.is_number/1"] = type_guard(kNumbers);
  library[":erlang.is_boolean/1"] = type_guard({Kind::Boolean});
  library[":erlang.is_atom/1"] = type_guard(kAtoms);
  define(library, ":erlang.is_function", {1, 2}, [](ElixirBuilder& out, const Arguments& call) {
    const auto* known = call[0].as<Closure>();
    if (call.size() == 1)
      return Partial{known != nullptr ? out.boolean(true)
                                      : out.box(out.is(PELEMAY_IS_FUNCTION, call.value(0)))};
    const auto arity = out.integer_of(call.value(1));
    if (known == nullptr || arity < 0)
      call.refuse("what may not be a function that is written in place");
    return Partial{out.boolean(arity == known->arity)};
  });
  library[":erlang.is_list/1"] =
      unary([](ElixirBuilder& out, Value term) { return out.box(out.is_list(term)); });
  for (const auto& [name, what] : {std::pair{"tuple", PELEMAY_IS_TUPLE},
                                   {"map", PELEMAY_IS_MAP},
                                   {"binary", PELEMAY_IS_BINARY},
                                   {"bitstring", PELEMAY_IS_BITSTRING},

                                   {"pid", PELEMAY_IS_PID},
                                   {"port", PELEMAY_IS_PORT},
                                   {"reference", PELEMAY_IS_REFERENCE}}) {
    library[std::string(":erlang.is_") + name + "/1"] =
        unary([what](ElixirBuilder& out, Value term) { return out.box(out.is(what, term)); });
  }
}

}  // namespace pelemay
