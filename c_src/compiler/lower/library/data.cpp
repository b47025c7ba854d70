// This file defines the functions of Kernel, Tuple and List on tuples and lists.
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using namespace ir;

// Erlang's `number` counts from 1.
Value has_field(ElixirBuilder& out, Value number, Value tuple) {
  return out.and_then(out.both(out.is(PELEMAY_IS_TUPLE, tuple), out.is_integer(number)), [&] {
    return out.both(out.is_positive(number),
                    out.negated(out.less(out.term(Op::TupleSize, {tuple}), number)));
  });
}

Value tuple_to_list(ElixirBuilder& out, Value tuple) {
  out.raise_unless(out.is(PELEMAY_IS_TUPLE, tuple));
  const Value last = out.subtract(out.term(Op::TupleSize, {tuple}), out.integer(1));
  const Sequence indexes = walk(out, out.term(Op::Range, {out.integer(0), last, out.integer(1)}));
  const Value list = out.start_list();
  indexes.run({[&](Value index) { out.append_to(list, out.term(Op::Field, {tuple, index})); }});
  return out.end_list(list);
}

// `accessor` defines a function that applies an operation to one class of value.
Definition accessor(PelemayClass what, Op op) {
  return strict<1>([=](ElixirBuilder& out, Value value) {
    return out.raise_unless(out.is(what, value), [&] { return out.term(op, {value}); });
  });
}

Partial length(ElixirBuilder& out, const Arguments& call) {
  if (call[0].is_eager()) return call.pass_to("Enum.count/1");
  const Value list = call.value(0);
  return out.raise_unless(out.is_list(list),
                          [&] { return out.runtime_call(pelemay_length, {list}); });
}

}  // namespace

void define_data(Library& library) {
  // The linker defines a pure function that it cannot compile as this call.
  library["Pelemay.Runtime.Upcalls.apply/3"] =
      strict<3>([](ElixirBuilder& out, Value module, Value name, Value arguments) {
        return out.runtime_call(pelemay_upcall, {module, name, arguments});
      });
  library[":erlang.hd/1"] = accessor(PELEMAY_IS_CELL, Op::Head);
  library[":erlang.tl/1"] = accessor(PELEMAY_IS_CELL, Op::Tail);
  library[":erlang.length/1"] = length;
  library[":erlang.++/2"] = strict<2>([](ElixirBuilder& out, Value front, Value back) {
    out.raise_unless(out.is_list(front));
    return collect(out, walk(out, front), back);
  });
  define(library, "List.first", {1, 2}, [](ElixirBuilder& out, const Arguments& call) {
    const Value list = call.value(0);
    const Value otherwise = call.value_or_nil(1);
    out.raise_unless(out.is_list(list));
    return out.choose(out.is(PELEMAY_IS_CELL, list), [&] { return out.head(list); }, otherwise);
  });
  define(library, "List.last", {1, 2}, [](ElixirBuilder& out, const Arguments& call) {
    const Value list = call.value(0);
    const Value last = out.variable(call.value_or_nil(1));
    out.raise_unless(out.is_list(list));
    walk(out, list).run({[&](Value x) { out.set(last, x); }});
    return out.get(last);
  });

  library[":erlang.tuple_size/1"] = accessor(PELEMAY_IS_TUPLE, Op::TupleSize);
  library[":erlang.element/2"] = strict<2>([](ElixirBuilder& out, Value number, Value tuple) {
    return out.raise_unless(has_field(out, number, tuple), [&] {
      return out.term(Op::Field, {tuple, out.calculate(Op::Sub, number, out.integer(1))});
    });
  });
  library[":erlang.setelement/3"] =
      strict<3>([](ElixirBuilder& out, Value n, Value tuple, Value x) {
        out.raise_unless(has_field(out, n, tuple));
        const Value index = out.calculate(Op::Sub, n, out.integer(1));
        return out.runtime_call(pelemay_with_field, {tuple, index, x});
      });
  library[":erlang.tuple_to_list/1"] = strict<1>(tuple_to_list);
  library[":erlang.list_to_tuple/1"] = strict<1>([](ElixirBuilder& out, Value list) {
    return out.runtime_call(pelemay_list_to_tuple, {list});
  });
}

}  // namespace pelemay
