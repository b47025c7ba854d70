// Tuples and lists, from Kernel, Tuple and List.
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using ir::Op;
using ir::Value;

// `number` counts from 1.
Value with_field(ElixirBuilder& out, Value number, Value tuple,
                 const std::function<Value(Value index)>& use) {
  const Value fits =
      out.and_then(out.both(out.is(PELEMAY_IS_TUPLE, tuple), out.is_integer(number)), [&] {
        return out.both(out.is_positive(number),
                        out.negated(out.less(out.term(Op::TupleSize, {tuple}), number)));
      });
  return out.raise_unless(fits, [&] {
    const auto known = out.integer_of(number);
    return use(known ? out.integer(*known - 1) : out.subtract(number, out.integer(1)));
  });
}

Value tuple_to_list(ElixirBuilder& out, Value tuple) {
  out.require(out.is(PELEMAY_IS_TUPLE, tuple));
  const Value last = out.subtract(out.term(Op::TupleSize, {tuple}), out.integer(1));
  const Sequence indexes = walk(out, out.term(Op::Range, {out.integer(0), last, out.integer(1)}));
  const auto run = [&](const Sink& sink) {
    indexes.run({[&](Value index) { sink.take(out.term(Op::Field, {tuple, index})); }});
  };
  return collect(out, {run}, out.empty_list());
}

Definition of_cell(Op part) {
  return unary([part](ElixirBuilder& out, Value list) {
    return out.raise_unless(out.is(PELEMAY_IS_CELL, list), [&] { return out.term(part, {list}); });
  });
}

Partial length(ElixirBuilder& out, const Arguments& call) {
  const auto* pipeline = call[0].as<Sequence>();
  if (pipeline != nullptr && pipeline->eager) return library().at("Enum.count/1")(out, call);
  const Value list = call.value(0);
  return {out.raise_unless(out.is_list(list),
                           [&] { return out.runtime_call(pelemay_length, {list}); })};
}

}  // namespace

void define_data(Library& library) {
  library[":erlang.hd/1"] = of_cell(Op::Head);
  library[":erlang.tl/1"] = of_cell(Op::Tail);
  library[":erlang.length/1"] = length;
  library[":erlang.++/2"] = binary([](ElixirBuilder& out, Value front, Value back) {
    out.require(out.both(out.is_list(front), out.is_list(back)));
    return collect(out, walk(out, front), back);
  });
  define(library, "List.first", {1, 2}, [](ElixirBuilder& out, const Arguments& call) {
    const Value list = call.value(0);
    const Value otherwise = call.value_or(1, out.atom(kNilAtom));
    out.require(out.is_list(list));
    return Partial{out.choose(
        out.is(PELEMAY_IS_CELL, list), [&] { return out.head(list); }, [=] { return otherwise; })};
  });
  define(library, "List.last", {1, 2}, [](ElixirBuilder& out, const Arguments& call) {
    const Value list = call.value(0);
    const Value last = out.variable(call.value_or(1, out.atom(kNilAtom)));
    out.require(out.is_list(list));
    walk(out, list).run({[&](Value x) { out.set(last, x); }});
    return Partial{out.get(last)};
  });

  library[":erlang.tuple_size/1"] = unary([](ElixirBuilder& out, Value tuple) {
    return out.raise_unless(out.is(PELEMAY_IS_TUPLE, tuple),
                            [&] { return out.term(Op::TupleSize, {tuple}); });
  });
  library[":erlang.element/2"] = binary([](ElixirBuilder& out, Value number, Value tuple) {
    return with_field(out, number, tuple,
                      [&](Value index) { return out.term(Op::Field, {tuple, index}); });
  });
  library[":erlang.setelement/3"] = [](ElixirBuilder& out, const Arguments& call) {
    const Value tuple = call.value(1);
    const Value value = call.value(2);
    return Partial{with_field(out, call.value(0), tuple, [&](Value index) {
      return out.runtime_call(pelemay_with_field, {tuple, index, value});
    })};
  };
  library[":erlang.tuple_to_list/1"] = unary(tuple_to_list);
  library[":erlang.list_to_tuple/1"] = unary([](ElixirBuilder& out, Value list) {
    return out.runtime_call(pelemay_list_to_tuple, {list});
  });
}

}  // namespace pelemay
