// The functions of Enum that go through the elements to give one answer.
#include "backend/gpu/lower/axes.hpp"
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;
using Combine = std::function<Value(Value element, Value state)>;

Value fold(ElixirBuilder& out, const Sequence& source, Value start, const Combine& combine) {
  const Value state = out.variable(out.unboxed(start));
  each(out, source, {[&](Value x) { out.set(state, out.unboxed(combine(x, out.get(state)))); }});
  return out.get(state);
}

// `start` makes the state from the first element. With a `place`, `combine` also joins two states.
Value fold_from_first(ElixirBuilder& out, const Sequence& source,
                      const std::function<Value(Value)>& start, const Combine& combine,
                      const std::function<Value(Value)>& finish,
                      const ElixirBuilder::Lazy& if_empty, const void* place = nullptr) {
  const Value state = out.unset_variable();
  const Value started = out.variable(out.boolean(false));
  const auto absorb = [&](Value entry) {
    out.set(state, out.unboxed(out.choose(
                       out.is_true(out.get(started)),
                       [&] { return combine(entry, out.get(state)); }, [=] { return entry; })));
    out.set(started, out.boolean(true));
  };
  const Combiner states = {
      Combiner::Tag::Answer, place,
      [&](const Sequence& part) {
        return fold_from_first(
            out, part, start, combine, [&](Value own) { return out.cons(own, out.empty_list()); },
            [&] { return out.empty_list(); });
      },
      [&](Value list) {
        out.when(out.is(PELEMAY_IS_CELL, list), [&] { absorb(out.head(list)); });
      }};
  if (!partitioned(out, source, states)) each(out, source, {[&](Value x) { absorb(start(x)); }});
  return out.choose(
      out.is_true(out.get(started)), [&] { return finish(out.get(state)); }, if_empty);
}

// Floats must be added in order, so a task lists its terms. Only one that starts with many
// integers adds up the rest, which must then be integers, as must the sum before them.
Value sum_of_part(ElixirBuilder& out, const Sequence& part,
                  const std::function<Value(Value)>& term_of, bool is_lazy) {
  constexpr int kListedIntegers = 64;
  constexpr double kNeverOverflows = 1e280;
  const Value list = out.term(Op::ListStart);
  const Value to_list = out.variable(out.integer(kListedIntegers));
  const Value rest = out.variable(out.integer(0));
  each(out, part, {[&](Value x) {
         const Value term = term_of(x);
         const auto add = [&] {
           out.require(out.is_integer(term));
           out.set(rest, out.add(out.get(rest), term));
         };
         out.either_way(out.is_zero(out.get(to_list)), add, [&] {
           // A stream's sum fails before its next element is made.
           if (is_lazy)
             out.require(out.less(out.apply(Op::Abs, {term}), out.box(out.real(kNeverOverflows))));
           out.effect(Op::ListAppend, {list, term});
           out.set(to_list,
                   out.pick(out.is_integer(term), out.subtract(out.get(to_list), out.integer(1)),
                            out.integer(-1)));
         });
       }});
  return out.tuple(
      {out.term(Op::ListEnd, {list, out.empty_list()}), out.get(to_list), out.get(rest)});
}

Value sum_of(ElixirBuilder& out, const Sequence& source, const std::function<Value(Value)>& term_of,
             const void* place) {
  const Value sum = out.variable(out.integer(0));
  // The BEAM adds in another function, where it knows nothing about either number.
  const auto add = [&](Value term) {
    out.set(sum, out.add(out.get(sum), out.term(Op::Plus, {term}, ir::kTermOfSum)));
  };
  const Combiner terms = {
      Combiner::Tag::Answer, place,
      [&](const Sequence& part) { return sum_of_part(out, part, term_of, !source.eager); },
      [&](Value found) {
        walk(out, out.field(found, 0)).run({add});
        out.when(out.is_zero(out.field(found, 1)), [&] {
          out.require(out.is_integer(out.get(sum)));
          add(out.field(found, 2));
        });
      }};
  if (!partitioned(out, source, terms)) each(out, source, {[&](Value x) { add(term_of(x)); }});
  return out.get(sum);
}

Value last_of(ElixirBuilder& out, Value range) {
  const Value steps = out.subtract(size_of(out, range), out.integer(1));
  return out.add(out.first_of(range), out.apply(Op::Mul, {steps, out.step_of(range)}));
}

bool ends_on_a_device(const ElixirBuilder& out) {
  return out.axes != nullptr && out.axes->is_outside();
}

// For a first argument that may be a range which need not be walked.
Sequence device_source(ElixirBuilder& out, const Arguments& call) {
  out.axes->plan.has_formula = call[0].as<Sequence>() == nullptr;
  return call.sequence(0);
}

// The elements that can be least or greatest.
Sequence candidates(ElixirBuilder& out, const Arguments& call) {
  if (call[0].as<Sequence>() != nullptr) return call.sequence(0);
  const Value items = call.items(0);
  const auto only_ends = [&] {
    const Value first = out.first_of(items);
    const Value leap = out.subtract(last_of(out, items), first);
    const Value step = out.pick(out.is_zero(leap), out.integer(1), leap);
    return out.term(Op::Range, {first, out.add(first, leap), step});
  };
  return walk(out,
              out.choose(out.and_then(out.is_range(items), [&] { return out.has_next(items); }),
                         only_ends, [=] { return items; }));
}

ElixirBuilder::Lazy fallback(ElixirBuilder& out, const Arguments& call, size_t from) {
  return [&out, &call, from] {
    return call.size() > from && call.is_function(call.size() - 1, 0)
               ? call.call(call.size() - 1, {})
               : out.raise();
  };
}

Definition total(Op op, bool maps) {
  return [=](ElixirBuilder& out, const Arguments& call) {
    const auto term_of = [&](Value x) {
      out.spend(costs::kTermOfTotal);
      return maps ? call.call(1, {x}) : x;
    };
    const auto of_others = [&](const Sequence& source) {
      if (op == Op::Add) return sum_of(out, source, term_of, call.place());
      return fold(out, source, out.integer(1),
                  [&](Value x, Value so_far) { return out.apply(op, {so_far, term_of(x)}); });
    };
    if (maps || op != Op::Add) return Partial{of_others(call.sequence(0))};
    const auto of_range = [&](Value range) {
      const Value ends = out.add(out.first_of(range), last_of(out, range));
      return out.apply(Op::Quot, {out.apply(Op::Mul, {size_of(out, range), ends}), out.integer(2)});
    };
    return Partial{unless_range(out, call, of_range, of_others)};
  };
}

Partial count(ElixirBuilder& out, const Arguments& call) {
  if (const auto* pipeline = call[0].as<Sequence>();
      call.size() == 1 && pipeline != nullptr && pipeline->length)
    return {pipeline->length()};
  if (call.size() == 1 && call[0].as<Sequence>() == nullptr) {
    const Value value = call.value(0);
    return {out.choose(
        is_plain_map(out, value), [&] { return out.runtime_call(pelemay_map_size, {value}); },
        [&] { return size_of(out, out.items(value, call.name())); })};
  }
  const Value count = out.variable(out.integer(0));
  const auto one_for = [&](Value x) {
    const Value counts = call.size() == 1 ? out.truth(true) : out.is_truthy(call.call(1, {x}));
    return out.pick(counts, out.integer(1), out.integer(0));
  };
  const auto add = [&](Value more) { out.set(count, out.add(out.get(count), more)); };
  const auto in_task = [&](const Sequence& part) {
    return fold(out, part, out.integer(0),
                [&](Value x, Value so_far) { return out.add(so_far, one_for(x)); });
  };
  const Sequence source = call.sequence(0);
  if (!partitioned(out, source, {Combiner::Tag::Answer, call.place(), in_task, add}))
    each(out, source, {[&](Value x) { add(one_for(x)); }});
  return {out.get(count)};
}

Partial reduce(ElixirBuilder& out, const Arguments& call) {
  const auto combine = [&](Value x, Value state) { return call.call(call.size() - 1, {x, state}); };
  if (call.size() == 3) return {fold(out, call.sequence(0), call.value(1), combine)};
  // It walks a map in another order than reduce/3 does.
  return {fold_from_first(out, to_sequence(out, call[0], "unknown"), std::identity{}, combine,
                          std::identity{}, [&] { return out.raise(); })};
}

Partial reduce_while(ElixirBuilder& out, const Arguments& call) {
  const Value state = out.variable(out.unboxed(call.value(1)));
  const Value halted = stop_flag(out);
  each(out, call.sequence(0), stopping({}, halted, [&](Value x) {
         const Value verdict = call.call(2, {x, out.get(state)});
         out.require(out.is_tuple_of(2, verdict));
         const Value halts = out.same(out.field(verdict, 0), out.atom(kHaltAtom));
         out.require(out.either(halts, out.same(out.field(verdict, 0), out.atom(kContAtom))));
         out.set(state, out.field(verdict, 1));
         out.set(halted, out.box(halts));
       }));
  return {out.get(state)};
}

Partial map_reduce(ElixirBuilder& out, const Arguments& call) {
  const Value list = out.term(Op::ListStart);
  const Value state = fold(out, call.sequence(0), call.value(1), [&](Value x, Value so_far) {
    const Value pair = call.call(2, {x, so_far});
    out.require(out.is_tuple_of(2, pair));
    out.effect(Op::ListAppend, {list, out.field(pair, 0)});
    return out.field(pair, 1);
  });
  return {out.tuple({out.term(Op::ListEnd, {list, out.empty_list()}), state})};
}

// `deal` appends each element to one or both of two lists.
Partial two_lists(ElixirBuilder& out, const Sequence& source,
                  const std::function<void(Value, Value, Value)>& deal) {
  const Values lists = {out.term(Op::ListStart), out.term(Op::ListStart)};
  each(out, source, {[&](Value x) {
         out.spend(costs::kElementOfTwoLists);
         deal(x, lists[0], lists[1]);
       }});
  const auto end = [&](Value list) { return out.term(Op::ListEnd, {list, out.empty_list()}); };
  return {out.tuple({end(lists[0]), end(lists[1])})};
}

// After the keys come an optional sorter and an optional fallback.
bool has_sorter(const Arguments& call, size_t options) {
  const bool sorts = call.is_function(options, 2);
  const size_t understood = options + (sorts ? 1 : 0);
  if (call.size() > understood + (call.is_function(understood, 0) ? 1 : 0))
    call.refuse("that sorter");
  return sorts;
}

Value extreme_on_a_device(ElixirBuilder& out, const Arguments& call, bool greatest, bool keyed) {
  return out.axes->extremes(out, keyed ? call.sequence(0) : device_source(out, call), {greatest},
                            [&](Value x) { return keyed ? call.call(1, {x}) : x; });
}

// The first of equal elements wins.
Definition extreme(bool greatest, bool keyed) {
  return [=](ElixirBuilder& out, const Arguments& call) {
    const size_t options = keyed ? 2 : 1;
    const bool sorts = has_sorter(call, options);
    if (ends_on_a_device(out) && !sorts)
      return Partial{extreme_on_a_device(out, call, greatest, keyed)};

    const auto key = [&](Value entry) { return keyed ? out.field(entry, 0) : entry; };
    const auto start = [&](Value x) {
      return keyed ? out.tuple({out.unboxed(call.call(1, {x})), x}) : out.unboxed(x);
    };
    const auto better = [&](Value entry, Value best) {
      out.spend(costs::kComparison);
      if (sorts) {
        const Value keeps = call.call(options, {key(best), key(entry)});
        out.require(out.is({Kind::Boolean}, keeps));
        return out.pick(out.is_true(keeps), best, entry);
      }
      return out.pick(greatest ? out.less(key(best), key(entry)) : out.less(key(entry), key(best)),
                      entry, best);
    };
    const auto finish = [&](Value best) { return keyed ? out.field(best, 1) : best; };
    const ElixirBuilder::Lazy if_empty = fallback(out, call, options);
    const auto of_others = [&](const Sequence& source) {
      return fold_from_first(out, source, start, better, finish, if_empty,
                             sorts ? nullptr : call.place());
    };
    if (keyed || !sorts)
      return Partial{of_others(keyed ? call.sequence(0) : candidates(out, call))};

    // Elixir shows the sorter only the two ends of a range, even if they are the same element.
    const auto of_range = [&](Value range) {
      return out.choose(
          out.has_next(range), [&] { return better(last_of(out, range), out.first_of(range)); },
          if_empty);
    };
    return Partial{unless_range(out, call, of_range, of_others)};
  };
}

Partial min_max(ElixirBuilder& out, const Arguments& call) {
  if (call.size() == 2 && !call.is_function(1, 0)) call.refuse("a sorter");
  if (ends_on_a_device(out))
    return {out.axes->extremes(out, device_source(out, call), {false, true}, std::identity{})};
  const auto widen = [&](Value entry, Value ends) {
    const Value x = out.field(entry, 0);
    const Value least = out.field(ends, 0);
    out.spend(costs::kMinMaxElement);
    return out.tuple({out.pick(out.less(x, least), x, least),
                      out.larger(out.field(ends, 1), out.field(entry, 1))});
  };
  return {fold_from_first(
      out, candidates(out, call),
      [&](Value x) { return out.tuple({out.unboxed(x), out.unboxed(x)}); }, widen, std::identity{},
      fallback(out, call, 1), call.place())};
}

}  // namespace

Value unless_range(ElixirBuilder& out, const Arguments& call,
                   const std::function<Value(Value)>& of_range,
                   const std::function<Value(const Sequence&)>& of_others) {
  if (ends_on_a_device(out)) return of_others(device_source(out, call));
  if (call[0].as<Sequence>() != nullptr) return of_others(call.sequence(0));
  const Value items = call.items(0);
  return out.choose(
      out.is_range(items), [&] { return of_range(items); },
      [&] { return of_others(walk(out, items)); });
}

void define_folds(Library& library) {
  define(library, "Enum.reduce", {2, 3}, reduce);
  library["Enum.reduce_while/3"] = reduce_while;
  library["Enum.map_reduce/3"] = map_reduce;
  library["Enum.sum/1"] = total(Op::Add, false);
  library["Enum.sum_by/2"] = total(Op::Add, true);
  library["Enum.product/1"] = total(Op::Mul, false);
  library["Enum.product_by/2"] = total(Op::Mul, true);
  define(library, "Enum.count", {1, 2}, count);
  define(library, "Enum.min", {1, 2, 3}, extreme(false, false));
  define(library, "Enum.max", {1, 2, 3}, extreme(true, false));
  define(library, "Enum.min_by", {2, 3, 4}, extreme(false, true));
  define(library, "Enum.max_by", {2, 3, 4}, extreme(true, true));
  define(library, "Enum.min_max", {1, 2}, min_max);

  library["Enum.split_with/2"] = [](ElixirBuilder& out, const Arguments& call) {
    return two_lists(out, call.sequence(0), [&](Value x, Value passed, Value failed) {
      out.either_way(
          out.is_truthy(call.call(1, {x})), [&] { out.effect(Op::ListAppend, {passed, x}); },
          [&] { out.effect(Op::ListAppend, {failed, x}); });
    });
  };
  library["Enum.unzip/1"] = [](ElixirBuilder& out, const Arguments& call) {
    return two_lists(out, call.sequence(0), [&](Value pair, Value firsts, Value seconds) {
      out.require(out.is_tuple_of(2, pair));
      out.effect(Op::ListAppend, {firsts, out.field(pair, 0)});
      out.effect(Op::ListAppend, {seconds, out.field(pair, 1)});
    });
  };
}

}  // namespace pelemay
