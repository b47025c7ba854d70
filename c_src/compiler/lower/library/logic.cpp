// This file defines comparisons, boolean operators and type guards.
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using namespace ir;

enum class Sense : uint8_t { Plain, Swapped, Negated };

Definition comparison(Op op, Sense how = Sense::Plain) {
  return strict<2>([=](ElixirBuilder& out, Value a, Value b) {
    const Value holds = out.apply(op, how == Sense::Swapped ? Values{b, a} : Values{a, b});
    return out.box(how == Sense::Negated ? out.negated(holds) : holds);
  });
}

// `not` is Xor with no second argument, for which true stands.
Definition on_booleans(Op op) {
  return [op](ElixirBuilder& out, const Arguments& call) {
    const Value a = call.value(0);
    const Value b = call.size() > 1 ? call.value(1) : out.boolean(true);
    const auto result = [&] { return out.box(out.apply(op, {out.is_true(a), out.is_true(b)})); };
    return out.raise_unless(out.both(out.is_boolean(a), out.is_boolean(b)), result);
  };
}

// `what` is a KindSet or a PelemayClass.
Definition type_guard(auto what) {
  return strict<1>([=](ElixirBuilder& out, Value term) { return out.box(out.is(what, term)); });
}

Partial is_function(ElixirBuilder& out, const Arguments& call) {
  const auto* known = call[0].as<Closure>();
  if (call.size() == 1)
    return known != nullptr ? out.boolean(true) : type_guard(PELEMAY_IS_FUNCTION)(out, call);
  const auto arity = out.integer_of(call.value(1));
  if (known == nullptr || arity < 0)
    call.refuse("what may not be a function that is written in place");
  return out.boolean(arity == known->arity);
}

}  // namespace

void define_logic(Library& library) {
  library[":erlang.</2"] = comparison(Op::Less);
  library[":erlang.>/2"] = comparison(Op::Less, Sense::Swapped);
  library[":erlang.=</2"] = comparison(Op::LessEqual);
  library[":erlang.>=/2"] = comparison(Op::LessEqual, Sense::Swapped);
  library[":erlang.==/2"] = comparison(Op::Equal);
  library[":erlang./=/2"] = comparison(Op::Equal, Sense::Negated);
  library[":erlang.=:=/2"] = comparison(Op::Same);
  library[":erlang.=/=/2"] = comparison(Op::Same, Sense::Negated);

  // Both functions return the first of two values that compare equal, such as 1 and 1.0.
  library[":erlang.min/2"] = strict<2>(
      [](ElixirBuilder& out, Value a, Value b) { return out.choose(out.less(b, a), b, a); });
  library[":erlang.max/2"] = strict<2>(&ElixirBuilder::larger);

  library[":erlang.and/2"] = on_booleans(Op::And);
  library[":erlang.or/2"] = on_booleans(Op::Or);
  library[":erlang.xor/2"] = library[":erlang.not/1"] = on_booleans(Op::Xor);

  library[":erlang.is_integer/1"] = type_guard(KindSet{Kind::Integer});
  library[":erlang.is_float/1"] = type_guard(KindSet{Kind::Float});
  library[":erlang.is_number/1"] = type_guard(kNumbers);
  library[":erlang.is_boolean/1"] = type_guard(KindSet{Kind::Boolean});
  library[":erlang.is_atom/1"] = type_guard(kAtoms);
  library[":erlang.is_tuple/1"] = type_guard(PELEMAY_IS_TUPLE);
  library[":erlang.is_map/1"] = type_guard(PELEMAY_IS_MAP);
  library[":erlang.is_binary/1"] = type_guard(PELEMAY_IS_BINARY);
  library[":erlang.is_bitstring/1"] = type_guard(PELEMAY_IS_BITSTRING);
  library[":erlang.is_pid/1"] = type_guard(PELEMAY_IS_PID);
  library[":erlang.is_port/1"] = type_guard(PELEMAY_IS_PORT);
  library[":erlang.is_reference/1"] = type_guard(PELEMAY_IS_REFERENCE);
  library[":erlang.is_list/1"] =
      strict<1>([](ElixirBuilder& out, Value term) { return out.box(out.is_list(term)); });
  define(library, ":erlang.is_function", {1, 2}, is_function);
}

}  // namespace pelemay
