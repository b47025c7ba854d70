// This file defines Map, Access, and the functions of Enum that collect into a map or a bitstring.
#include "compiler/ir/runtime_calls.hpp"
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using namespace ir;

// `lookup` may be in a guard. It raises on anything but a map.
Value lookup(ElixirBuilder& out, Value map, Value key, const Transform& found,
             const Lazy<Value>& missing) {
  return out.choose(
      out.has_key(map, key), [&] { return found(out.value_at(map, key)); },
      [&] { return out.raise_unless(out.is(PELEMAY_IS_MAP, map), missing); });
}

Value value_or(ElixirBuilder& out, Value map, Value key, const Lazy<Value>& missing) {
  return out.choose(out.has_key(map, key), [&] { return out.value_at(map, key); }, missing);
}

// The front end writes `map.key` as `:erlang.map_get/2`, but on a module that is a call.
Value field(ElixirBuilder& out, Value key, Value map) {
  return value_or(out, map, key, [&] {
    if (!out.in_guard)
      out.when(out.is(kAtoms, map), [&] { out.bail_out(BailoutReason::FieldOfAtom); });
    return out.raise();
  });
}

Value is_writer(ElixirBuilder& out, Value state) { return out.apply(Op::IsWriter, {state}); }

// `add_element` writes an element if the variable `state` holds a writer, and otherwise adds a
// pair.
void add_element(ElixirBuilder& out, Value state, Value element, const Transform& add_pair) {
  const Value before = out.get(state);
  const auto write = [&] { return out.term(Op::Write, {before, element}); };
  out.set(state, out.choose(is_writer(out, before), write, [&] {
    out.raise_unless(out.is_tuple_of(2, element));
    return add_pair(before);
  }));
}

// `with_bits` returns an array or a bitstring like `target`, with other contents.
Value with_bits(ElixirBuilder& out, Value target, Value bits) {
  const auto array = [&] { return out.term(Op::Update, {target, out.atom(kDataAtom), bits}); };
  return out.choose(out.is(PELEMAY_IS_MAP, target), array, bits);
}

// A task collects into `blank`, which is an empty bitstring or array, or [] for a list of pairs.
Value collect_part(ElixirBuilder& out, const Sequence& part, Value blank) {
  const Value pairs = out.start_list();
  const auto writer = [&] { return out.term(Op::Writer, {blank}); };
  const Value state = out.variable(out.choose(out.is(PELEMAY_IS_EMPTY, blank), blank, writer));
  each(out, part, [&](Value x) {
    add_element(out, state, x, [&](Value same) { return out.append_to(pairs, x), same; });
  });
  const Value last = out.get(state);
  const auto bits = [&] { return out.term(Op::Written, {last}); };
  return out.choose(is_writer(out, last), bits, [&] { return out.end_list(pairs); });
}

// `first` is the map `start`, or a writer that appends to it. The result is the last such state.
Value add_all(ElixirBuilder& out, const Sequence& source, Value start, Value first) {
  Value state;
  Value blank;
  const auto put = [&](Value map, Value pair) {
    return out.put(map, out.field(pair, 0), out.field(pair, 1));
  };
  // The tasks give bits, whatever an array's elements are, so their writer is one of plain bits.
  const auto prepare = [&] {
    const auto of_bits = [&] { return out.term(Op::Writer, {out.term(Op::Written, {first})}); };
    const auto emptied = [&] { return with_bits(out, start, out.term(Op::Pack)); };
    state = out.variable(out.choose(is_writer(out, first), of_bits, first));
    blank = out.choose(is_writer(out, first), emptied, [&] { return out.empty_list(); });
  };
  const auto in_task = [&](const Sequence& part) { return collect_part(out, part, blank); };
  const auto take = [&](Value found) {
    const auto write = [&] { out.set(state, out.term(Op::Write, {out.get(state), found})); };
    const Sink pairs = {[&](Value pair) { out.set(state, put(out.get(state), pair)); }};
    out.if_else(is_writer(out, first), write, [&] { walk(out, found).run(pairs); });
  };
  out.target.fold(source, {Combiner::Tag::Batch, source.stage, in_task, take, {}, prepare}, [&] {
    state = out.variable(first);
    each(out, source,
         [&](Value x) { add_element(out, state, x, [&](Value map) { return put(map, x); }); });
  });
  return out.get(state);
}

Value keyword_get(ElixirBuilder& out, Value list, Value key, Value otherwise) {
  out.raise_unless(out.both(out.is_list(list), out.is(kAtoms, key)));
  const Value result = out.variable(otherwise);
  const Value found = out.flag();
  const auto look_at = [&](Value pair) {
    out.require(out.is_tuple_of(2, pair), BailoutReason::OddKeywords);
    out.when(out.same(out.field(pair, 0), key), [&] {
      out.set(result, out.field(pair, 1));
      out.set_flag(found);
    });
  };
  each(out, walk(out, list), {look_at, {found}});
  return out.get(result);
}

Partial access(ElixirBuilder& out, const Arguments& call) {
  const Value container = call.value(0);
  const Value key = call.value(1);
  const Value otherwise = call.value_or_nil(2);
  const auto of_map = [&] { return value_or(out, container, key, otherwise); };
  return out.choose(is_plain_map(out, container), of_map, [&] {
    return out.choose(out.same(container, out.atom(kNilAtom)), otherwise, [&] {
      out.require(out.negated(out.is(PELEMAY_IS_MAP, container)), BailoutReason::Struct);
      return keyword_get(out, container, key, otherwise);
    });
  });
}

// `tally` builds a new map, to which a runtime call adds a key, and perhaps a value, for each
// element.
Value tally(ElixirBuilder& out, const Arguments& call, PelemayRuntimeCall add) {
  const Value map = out.variable(out.runtime_call(pelemay_new_map));
  const size_t count = kRuntimeCalls[add].operands - 2;
  const auto prepare = [&](Value x) {
    Values operands;
    while (operands.size() < count) operands.push_back(call.call_if_given(operands.size() + 1, x));
    return operands;
  };
  each_prepared(out, call.sequence(0), call.code(), count, prepare, [&](Values operands) {
    operands.insert(operands.begin(), out.get(map));
    out.set(map, out.runtime_call(add, std::move(operands)));
  });
  return out.get(map);
}

Sequence mapped(const Arguments& call, size_t function) {
  if (call.size() <= function) return call.sequence(0);
  return *call.with({{call.sequence(0)}, call[function]}).pass_to("Enum.map/2").as<Sequence>();
}

// The call's name tells the runtime whether to list the entries, the keys or the values.
Partial listing(ElixirBuilder& out, const Arguments& call) {
  const Value map = call.value(0);
  out.raise_unless(out.is(PELEMAY_IS_MAP, map));
  out.require(is_plain_map(out, map), BailoutReason::Struct);
  return to_list(out, out.items(map, call.name()));
}

// `update` is `Map.update/4`, and with no default `Map.update!/3`.
Partial update(ElixirBuilder& out, const Arguments& call) {
  const Values in = {call.value(0), call.value(1), call.size() == 4 ? call.value(2) : Value{}};
  const auto change = [&](Value old) { return call.call(call.size() - 1, {old}); };
  const auto missing = [&] { return call.size() == 4 ? in[2] : out.raise(); };
  return out.put(in[0], in[1], lookup(out, in[0], in[1], change, missing));
}

bool is_empty_list(const Partial& target) {
  return target.as<Partials>() != nullptr && target.as<Partials>()->empty();
}

}  // namespace

Value is_plain_map(ElixirBuilder& out, Value value) {
  return out.and_then(out.both(out.is(PELEMAY_IS_MAP, value), out.negated(out.is_range(value))),
                      [&] { return out.negated(out.has_key(value, out.atom(kStructAtom))); });
}

Partial into(ElixirBuilder& out, const Sequence& source, const Partial& target) {
  if (is_empty_list(target)) return as_list(source);
  const Value start = force(out, target);
  return out.target.into(source, start, [&] {
    const auto writer = [&] { return out.term(Op::Writer, {start}); };
    const Value first = out.choose(is_plain_map(out, start), start, writer);
    const Value last = add_all(out, source, start, first);
    const auto written = [&] { return with_bits(out, start, out.term(Op::Written, {last})); };
    return out.choose(is_writer(out, last), written, last);
  });
}

void define_maps(Library& library) {
  library[":erlang.map_get/2"] = strict<2>(field);
  library[":maps.get/2"] = strict<2>([](ElixirBuilder& out, Value key, Value map) {
    return value_or(out, map, key, [&] { return out.raise(); });
  });
  library[":maps.is_key/2"] = strict<2>([](ElixirBuilder& out, Value key, Value map) {
    return lookup(out, map, key, [&](Value) { return out.boolean(true); }, out.boolean(false));
  });
  library[":erlang.is_map_key/2"] = library[":maps.is_key/2"];
  library[":maps.find/2"] = strict<2>([](ElixirBuilder& out, Value key, Value map) {
    const auto ok = [&](Value found) { return out.tuple({out.atom(kOkAtom), found}); };
    return lookup(out, map, key, ok, out.atom(kErrorAtom));
  });
  library[":erlang.map_size/1"] = strict<1>([](ElixirBuilder& out, Value map) {
    return out.raise_unless(out.is(PELEMAY_IS_MAP, map),
                            [&] { return out.runtime_call(pelemay_map_size, {map}); });
  });
  define(library, "Map.get", {2, 3}, [](ElixirBuilder& out, const Arguments& call) {
    return lookup(out, call.value(0), call.value(1), std::identity{}, call.value_or_nil(2));
  });
  define(library, "Access.get", {2, 3}, access);
  define(library, "Keyword.get", {2, 3}, [](ElixirBuilder& out, const Arguments& call) {
    return keyword_get(out, call.value(0), call.value(1), call.value_or_nil(2));
  });

  library[":maps.put/3"] = strict<3>([](ElixirBuilder& out, Value key, Value value, Value map) {
    return out.put(map, key, value);
  });
  library["Map.put_new/3"] = strict<3>([](ElixirBuilder& out, Value map, Value key, Value value) {
    return out.put(map, key, lookup(out, map, key, std::identity{}, value));
  });
  library["Map.update/4"] = library["Map.update!/3"] = update;
  library[":maps.to_list/1"] = library[":maps.keys/1"] = library[":maps.values/1"] = listing;

  library["Enum.frequencies/1"] = library["Enum.frequencies_by/2"] =
      [](ElixirBuilder& out, const Arguments& call) { return tally(out, call, pelemay_count_key); };
  define(library, "Enum.group_by", {2, 3}, [](ElixirBuilder& out, const Arguments& call) {
    return out.runtime_call(pelemay_end_groups, {tally(out, call, pelemay_add_to_group)});
  });
  define(library, "Enum.into", {2, 3}, [](ElixirBuilder& out, const Arguments& call) {
    if (call.size() == 2 && is_empty_list(call[1])) return call.pass_to("Enum.to_list/1");
    return into(out, mapped(call, 2), call[1]);
  });
  define(library, "Map.new", {0, 1, 2}, [](ElixirBuilder& out, const Arguments& call) {
    const Value map = out.runtime_call(pelemay_new_map);
    return call.size() == 0 ? map : into(out, mapped(call, 1), map);
  });
}

}  // namespace pelemay
