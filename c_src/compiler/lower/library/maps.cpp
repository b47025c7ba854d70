// Map, Access, and the functions of Enum that build a map.
#include "backend/gpu/lower/axes.hpp"
#include "compiler/ir/runtime_calls.hpp"
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using ir::Op;
using ir::Value;
using Change = std::function<Value(Value)>;

Value put(ElixirBuilder& out, Value map, Value key, Value value) {
  return out.runtime_call(pelemay_put, {map, key, value});
}

// May be in a guard.
Value lookup_in_map(ElixirBuilder& out, Value map, Value key, const Change& found,
                    const ElixirBuilder::Lazy& missing) {
  return out.lookup(map, key, found,
                    [&] { return out.raise_unless(out.is(PELEMAY_IS_MAP, map), missing); });
}

Value update(ElixirBuilder& out, Value map, Value key, const Change& change,
             const ElixirBuilder::Lazy& first) {
  return put(out, map, key, lookup_in_map(out, map, key, change, first));
}

Value build(ElixirBuilder& out, const Sequence& source, Value start,
            const std::function<Value(Value map, Value)>& add) {
  const Value map = out.variable(start);
  each(out, source, {[&](Value x) { out.set(map, add(out.get(map), x)); }});
  return out.get(map);
}

Value writes(ElixirBuilder& out, Value state) { return out.apply(Op::IsWriter, {state}); }

// What a part of the source adds to a bitstring or an array like `blank`, or else its pairs.
Value packed(ElixirBuilder& out, const Sequence& part, Value blank) {
  const Value pairs = out.term(Op::ListStart);
  const Value first = out.choose(
      out.is(PELEMAY_IS_EMPTY, blank), [=] { return blank; },
      [&] { return out.term(Op::Writer, {blank}); });
  const Value last = build(out, part, first, [&](Value state, Value element) {
    return out.choose(
        writes(out, state), [&] { return out.term(Op::Write, {state, element}); },
        [&] {
          out.require(out.is_tuple_of(2, element));
          out.effect(Op::ListAppend, {pairs, element});
          return state;
        });
  });
  return out.choose(
      writes(out, last), [&] { return out.term(Op::Written, {last}); },
      [&] { return out.term(Op::ListEnd, {pairs, out.empty_list()}); });
}

Value put_pair(ElixirBuilder& out, Value map, Value pair) {
  out.require(out.is_tuple_of(2, pair));
  return put(out, map, out.field(pair, 0), out.field(pair, 1));
}

// `first` is the map `start`, or a writer that appends to it. The tasks give bits, whatever an
// array's elements are.
Value add_in_tasks(ElixirBuilder& out, const Sequence& source, Value start, Value first) {
  const Value state = out.variable(out.choose(
      writes(out, first), [&] { return out.term(Op::Writer, {out.term(Op::Written, {first})}); },
      [=] { return first; }));
  const auto emptied = [&] {
    const Value no_bits = out.term(Op::Pack);
    return out.choose(
        out.is(PELEMAY_IS_MAP, start),
        [&] { return out.term(Op::Update, {start, out.atom(kDataAtom), no_bits}); },
        [=] { return no_bits; });
  };
  const Value blank = out.choose(writes(out, first), emptied, [&] { return out.empty_list(); });
  const auto add = [&](Value found) {
    out.either_way(
        writes(out, first), [&] { out.set(state, out.term(Op::Write, {out.get(state), found})); },
        [&] {
          walk(out, found).run({[&](Value pair) {
            out.set(state, put_pair(out, out.get(state), pair));
          }});
        });
  };
  partitioned(out, source,
              {Combiner::Tag::Batch, source.place,
               [&](const Sequence& part) { return packed(out, part, blank); }, add});
  return out.get(state);
}

Value add_all(ElixirBuilder& out, const Sequence& source, Value start, Value first) {
  if (out.partitioner != nullptr && out.partitioner->admits(source, source.place))
    return add_in_tasks(out, source, start, first);
  return build(out, source, first, [&](Value state, Value element) {
    return out.choose(
        writes(out, state), [&] { return out.term(Op::Write, {state, element}); },
        [&] { return put_pair(out, state, element); });
  });
}

Value keyword_get(ElixirBuilder& out, Value list, Value key, Value otherwise) {
  out.require(out.both(out.is_list(list), out.is(kAtoms, key)));
  const Value result = out.variable(otherwise);
  const Value found = out.variable(out.boolean(false));
  each(out, walk(out, list), stopping({}, found, [&](Value pair) {
         out.require(out.is_tuple_of(2, pair));
         out.when(out.same(out.field(pair, 0), key), [&] {
           out.set(result, out.field(pair, 1));
           out.set(found, out.boolean(true));
         });
       }));
  return out.get(result);
}

Partial access(ElixirBuilder& out, const Arguments& call) {
  const Value container = call.value(0);
  const Value key = call.value(1);
  const Value otherwise = call.value_or(2, out.atom(kNilAtom));
  const auto of_others = [&] {
    return out.choose(
        out.same(container, out.atom(kNilAtom)), [=] { return otherwise; },
        [&] { return keyword_get(out, container, key, otherwise); });
  };
  return {out.choose(
      is_plain_map(out, container),
      [&] { return out.lookup(container, key, std::identity{}, [=] { return otherwise; }); },
      of_others)};
}

// A new map, to which the runtime call adds what `prepare` gives for each element.
Value tally(ElixirBuilder& out, const Arguments& call, PelemayRuntimeCall runtime_call,
            const std::function<ir::Values(Value)>& prepare) {
  const Value map = out.variable(out.runtime_call(pelemay_new_map, {}));
  each_prepared(out, call.sequence(0), call.place(), ir::kRuntimeCalls[runtime_call].operands - 1,
                prepare, [&](ir::Values operands) {
                  operands.insert(operands.begin(), out.get(map));
                  out.set(map, out.runtime_call(runtime_call, std::move(operands)));
                });
  return out.get(map);
}

Partial frequencies(ElixirBuilder& out, const Arguments& call) {
  return {tally(out, call, pelemay_count_key,
                [&](Value x) { return ir::Values{call.size() > 1 ? call.call(1, {x}) : x}; })};
}

Partial group_by(ElixirBuilder& out, const Arguments& call) {
  const Value groups = tally(out, call, pelemay_add_to_group, [&](Value x) {
    const Value key = call.call(1, {x});
    return ir::Values{key, call.size() > 2 ? call.call(2, {x}) : x};
  });
  return {out.runtime_call(pelemay_end_groups, {groups})};
}

Sequence mapped(ElixirBuilder& out, const Arguments& call, size_t function) {
  Sequence source = call.sequence(0);
  if (call.size() <= function) return source;
  return *library().at("Enum.map/2")(out, call.with({{source}, call[function]})).as<Sequence>();
}

// The call's name tells the runtime whether to list the entries, the keys or the values.
Partial listing(ElixirBuilder& out, const Arguments& call) {
  const Value map = call.value(0);
  out.require(is_plain_map(out, map));
  return {to_list(out, out.items(map, call.name()))};
}

}  // namespace

Value is_plain_map(ElixirBuilder& out, Value value) {
  return out.and_then(
      out.both(out.is(PELEMAY_IS_MAP, value), out.negated(out.is_range(value))), [&] {
        return out.negated(
            out.is_true(out.field(out.term(Op::Lookup, {value, out.atom(kStructAtom)}), 0)));
      });
}

Partial into(ElixirBuilder& out, const Sequence& source, const Partial& target) {
  const auto* written = target.as<WrittenList>();
  if (written != nullptr && written->empty()) {
    if (source.eager) return {source};
    return {Sequence{.run = source.run,
                     .eager = true,
                     .must_run = true,
                     .split = source.split,
                     .place = source.place}};
  }
  const Value start = force(out, target);
  if (out.axes != nullptr && out.axes->is_outside()) return {out.axes->into(out, source, start)};
  const Value first = out.choose(
      is_plain_map(out, start), [=] { return start; },
      [&] { return out.term(Op::Writer, {start}); });
  const Value last = add_all(out, source, start, first);
  const auto finish = [&] {
    const Value bits = out.term(Op::Written, {last});
    return out.choose(
        out.is(PELEMAY_IS_MAP, start),
        [&] { return out.term(Op::Update, {start, out.atom(kDataAtom), bits}); },
        [=] { return bits; });
  };
  return {out.choose(writes(out, last), finish, [=] { return last; })};
}

void define_maps(Library& library) {
  const auto fetch =
      binary([](ElixirBuilder& out, Value key, Value map) { return out.fetch(map, key); });
  library[":erlang.map_get/2"] = library[":maps.get/2"] = fetch;
  library[":erlang.is_map_key/2"] = library[":maps.is_key/2"] =
      binary([](ElixirBuilder& out, Value key, Value map) {
        return lookup_in_map(
            out, map, key, [&](Value) { return out.boolean(true); },
            [&] { return out.boolean(false); });
      });
  library[":maps.find/2"] = binary([](ElixirBuilder& out, Value key, Value map) {
    return lookup_in_map(
        out, map, key, [&](Value found) { return out.tuple({out.atom(kOkAtom), found}); },
        [&] { return out.atom(kErrorAtom); });
  });
  library[":erlang.map_size/1"] = unary([](ElixirBuilder& out, Value map) {
    return out.raise_unless(out.is(PELEMAY_IS_MAP, map),
                            [&] { return out.runtime_call(pelemay_map_size, {map}); });
  });
  define(library, "Map.get", {2, 3}, [](ElixirBuilder& out, const Arguments& call) {
    const Value otherwise = call.value_or(2, out.atom(kNilAtom));
    return Partial{lookup_in_map(out, call.value(0), call.value(1), std::identity{},
                                 [=] { return otherwise; })};
  });
  define(library, "Access.get", {2, 3}, access);
  define(library, "Keyword.get", {2, 3}, [](ElixirBuilder& out, const Arguments& call) {
    return Partial{
        keyword_get(out, call.value(0), call.value(1), call.value_or(2, out.atom(kNilAtom)))};
  });

  library[":maps.put/3"] = [](ElixirBuilder& out, const Arguments& call) {
    return Partial{put(out, call.value(2), call.value(0), call.value(1))};
  };
  library["Map.put_new/3"] = [](ElixirBuilder& out, const Arguments& call) {
    const Value value = call.value(2);
    return Partial{
        update(out, call.value(0), call.value(1), std::identity{}, [=] { return value; })};
  };
  library["Map.update/4"] =
      library["Map.update!/3"] = [](ElixirBuilder& out, const Arguments& call) {
        const auto first = call.size() == 4 ? std::optional(call.value(2)) : std::nullopt;
        return Partial{update(
            out, call.value(0), call.value(1),
            [&](Value old) { return call.call(call.size() - 1, {old}); },
            [&] { return first ? *first : out.raise(); })};
      };

  library[":maps.to_list/1"] = library[":maps.keys/1"] = library[":maps.values/1"] = listing;

  library["Enum.frequencies/1"] = library["Enum.frequencies_by/2"] = frequencies;
  define(library, "Enum.group_by", {2, 3}, group_by);
  define(library, "Enum.into", {2, 3}, [](ElixirBuilder& out, const Arguments& call) {
    const auto* target = call[1].as<WrittenList>();
    if (call.size() == 2 && target != nullptr && target->empty())
      return pelemay::library().at("Enum.to_list/1")(out, call);
    return into(out, mapped(out, call, 2), call[1]);
  });
  library["Map.new/0"] = [](ElixirBuilder& out, const Arguments&) {
    return Partial{out.runtime_call(pelemay_new_map, {})};
  };
  define(library, "Map.new", {1, 2}, [](ElixirBuilder& out, const Arguments& call) {
    return into(out, mapped(out, call, 1), {out.runtime_call(pelemay_new_map, {})});
  });
}

}  // namespace pelemay
