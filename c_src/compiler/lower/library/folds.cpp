// This file defines the functions of Enum that go through all the elements to give one answer.
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using namespace ir;
using Combine = std::function<Value(Value element, Value state)>;

Value fold(ElixirBuilder& out, const Sequence& source, Value start, const Combine& combine) {
  const Value state = out.variable(out.target.unbox(start));
  each(out, source, [&](Value x) { out.set(state, out.target.unbox(combine(x, out.get(state)))); });
  return out.get(state);
}

// `start` makes a state of each element. If there is `code`, `combine` can join any two states, so
// tasks may do a part each.
Value fold_from_first(ElixirBuilder& out, const Sequence& source, const Transform& start,
                      const Combine& combine, const Transform& finish, const Lazy<Value>& if_empty,
                      const Node* code = nullptr) {
  const Value state = out.unset_variable();
  const Value started = out.flag();
  const auto absorb = [&](Value entry) {
    const auto combined = [&] { return combine(entry, out.get(state)); };
    out.set(state, out.target.unbox(out.choose(out.is_set(started), combined, entry)));
    out.set_flag(started);
  };
  // A task's result is a list of its state, or [] if it had no elements.
  const auto in_task = [&](const Sequence& part) {
    const auto listed = [&](Value last) { return out.cons(last, out.empty_list()); };
    return fold_from_first(out, part, start, combine, listed, [&] { return out.empty_list(); });
  };
  const auto take = [&](Value list) {
    out.when(out.is(PELEMAY_IS_CELL, list), [&] { absorb(out.head(list)); });
  };
  out.target.fold(source, {Combiner::Tag::Answer, code, in_task, take},
                  [&] { each(out, source, [&](Value x) { absorb(start(x)); }); });
  return out.choose(out.is_set(started), [&] { return finish(out.get(state)); }, if_empty);
}

// Floats must be added in order, so a task lists its terms. Only a task that starts with many
// integers adds up the rest, which must then be integers, as must the sum before them.
Value sum_of_part(ElixirBuilder& out, const Sequence& part, const Transform& term_of, bool lazy) {
  constexpr int kListedIntegers = 64;
  constexpr double kNeverOverflows = 1e280;
  const Value list = out.start_list();
  const Value to_list = out.variable(out.integer(kListedIntegers));
  const Value rest = out.variable(out.integer(0));
  each(out, part, [&](Value x) {
    const Value term = term_of(x);
    const auto add = [&] {
      out.require(out.is_integer(term), BailoutReason::NotParallel);
      out.add_to(rest, term);
    };
    out.if_else(out.is_zero(out.get(to_list)), add, [&] {
      // A stream's sum would overflow before its next element is made.
      if (lazy) {
        out.require(out.less(out.apply(Op::Abs, {term}), out.box(out.real(kNeverOverflows))),
                    BailoutReason::NotParallel);
      }
      out.append_to(list, term);
      const Value fewer = out.subtract(out.get(to_list), out.integer(1));
      out.set(to_list, out.choose(out.is_integer(term), fewer, out.integer(-1)));
    });
  });
  return out.tuple({out.end_list(list), out.get(to_list), out.get(rest)});
}

Value sum_of(ElixirBuilder& out, const Sequence& source, const Transform& term_of,
             const Node* code) {
  const Value sum = out.variable(out.integer(0));
  // The BEAM adds in another function, where it knows nothing about either number.
  const auto add = [&](Value term) { out.add_to(sum, out.term(Op::Plus, {term}, kTermOfSum)); };
  const auto in_task = [&](auto& part) { return sum_of_part(out, part, term_of, !source.eager); };
  const auto take = [&](Value found) {
    walk(out, out.field(found, 0)).run({add});
    out.when(out.is_zero(out.field(found, 1)), [&] {
      out.require(out.is_integer(out.get(sum)), BailoutReason::NotParallel);
      add(out.field(found, 2));
    });
  };
  out.target.fold(source, {Combiner::Tag::Answer, code, in_task, take},
                  [&] { each(out, source, [&](Value x) { add(term_of(x)); }); });
  return out.get(sum);
}

Value last_of(ElixirBuilder& out, Value range) {
  const Value steps = out.subtract(size_of(out, range), out.integer(1));
  return out.add(out.first_of(range), out.multiply(steps, out.step_of(range)));
}

// `with_items` runs `formula` on the first argument, unless that must go to `consume` as a
// sequence.
Value with_items(ElixirBuilder& out, const Arguments& call, const Transform& formula,
                 const Consumer& consume) {
  const auto by_looping = [&] { return consume(call.sequence(0)); };
  if (call.is_pipeline(0)) return by_looping();
  return out.target.shortcut([&] { return formula(call.items(0)); }, by_looping);
}

// `of_candidates` consumes the elements that can be least or greatest, which for a range are its
// ends.
Value of_candidates(ElixirBuilder& out, const Arguments& call, const Consumer& consume) {
  const auto formula = [&](Value items) {
    const auto only_ends = [&] {
      const Value first = out.first_of(items);
      const Value leap = out.subtract(last_of(out, items), first);
      const Value step = out.choose(out.is_zero(leap), out.integer(1), leap);
      return out.term(Op::Range, {first, out.add(first, leap), step});
    };
    const Value has_ends = out.and_then(out.is_range(items), [&] { return out.has_next(items); });
    return consume(walk(out, out.choose(has_ends, only_ends, items)));
  };
  return with_items(out, call, formula, consume);
}

// `fallback` is the result for no elements: that of the last argument, or an Enum.EmptyError.
Lazy<Value> fallback(ElixirBuilder& out, const Arguments& call) {
  const size_t last = call.size() - 1;
  return [&, last] { return call.is_function(last, 0) ? call.call(last, {}) : out.raise(); };
}

Transform term_of(ElixirBuilder& out, const Arguments& call) {
  return [&](Value x) {
    out.spend(costs::kTermOfTotal);
    return call.call_if_given(1, x);
  };
}

Partial sum(ElixirBuilder& out, const Arguments& call) {
  const Consumer add_all = [&](auto& all) {
    return sum_of(out, all, term_of(out, call), call.code());
  };
  const auto of_range = [&](Value range) {
    const Value ends = out.add(out.first_of(range), last_of(out, range));
    return out.apply(Op::Quot, {out.multiply(size_of(out, range), ends), out.integer(2)});
  };
  return call.size() > 1 ? add_all(call.sequence(0)) : unless_range(out, call, of_range, add_all);
}

Partial product(ElixirBuilder& out, const Arguments& call) {
  return fold(out, call.sequence(0), out.integer(1),
              [&](Value x, Value so_far) { return out.multiply(so_far, term_of(out, call)(x)); });
}

Partial count(ElixirBuilder& out, const Arguments& call) {
  if (call.size() == 1 && !call.is_pipeline(0)) {
    const Value value = call.value(0);
    return out.choose(
        is_plain_map(out, value), [&] { return out.runtime_call(pelemay_map_size, {value}); },
        [&] { return size_of(out, out.items(value, call.name())); });
  }
  if (call.size() == 1 && call.sequence(0).length) return call.sequence(0).length();
  const Value count = out.variable(out.integer(0));
  const auto one_for = [&](Value x) {
    const Value counts = call.size() == 1 ? out.truth(true) : out.is_truthy(call.call(1, {x}));
    return out.choose(counts, out.integer(1), out.integer(0));
  };
  const auto add = [&](Value more) { out.add_to(count, more); };
  const auto in_task = [&](const Sequence& part) {
    return fold(out, part, out.integer(0),
                [&](Value x, Value n) { return out.add(n, one_for(x)); });
  };
  const Sequence source = call.sequence(0);
  out.target.fold(source, {Combiner::Tag::Answer, call.code(), in_task, add},
                  [&] { each(out, source, [&](Value x) { add(one_for(x)); }); });
  return out.get(count);
}

Partial reduce(ElixirBuilder& out, const Arguments& call) {
  const auto combine = [&](Value x, Value state) { return call.call(call.size() - 1, {x, state}); };
  if (call.size() == 3) return fold(out, call.sequence(0), call.value(1), combine);
  // `Enum.reduce/2` walks a map in another order than `Enum.reduce/3` does.
  return fold_from_first(out, to_sequence(out, call[0], ""), std::identity{}, combine,
                         std::identity{}, [&] { return out.raise(); });
}

Partial reduce_while(ElixirBuilder& out, const Arguments& call) {
  const Value state = out.variable(out.target.unbox(call.value(1)));
  const Value halted = stop_flag(out);
  const auto step = [&](Value x) {
    const Value verdict = call.call(2, {x, out.get(state)});
    out.require(out.is_tuple_of(2, verdict), BailoutReason::OddVerdict);
    const Value halts = out.same(out.field(verdict, 0), out.atom(kHaltAtom));
    const Value goes_on = out.same(out.field(verdict, 0), out.atom(kContAtom));
    out.require(out.either(halts, goes_on), BailoutReason::OddVerdict);
    out.set(state, out.field(verdict, 1));
    out.set(halted, out.box(halts));
  };
  each(out, call.sequence(0), {step, {halted}});
  return out.get(state);
}

Partial map_reduce(ElixirBuilder& out, const Arguments& call) {
  const Value list = out.start_list();
  const Value state = fold(out, call.sequence(0), call.value(1), [&](Value x, Value so_far) {
    const Value pair = call.call(2, {x, so_far});
    out.raise_unless(out.is_tuple_of(2, pair));
    out.append_to(list, out.field(pair, 0));
    return out.field(pair, 1);
  });
  return out.tuple({out.end_list(list), state});
}

// `two_lists` is `Enum.split_with/2`, and with no function `Enum.unzip/1`.
Partial two_lists(ElixirBuilder& out, const Arguments& call) {
  const Sequence source = call.sequence(0);
  const Values lists = {out.start_list(), out.start_list()};
  each(out, source, [&](Value x) {
    out.spend(costs::kElementOfTwoLists);
    const auto append_to = [&](size_t side) {
      return [&, side] { out.append_to(lists[side], x); };
    };
    if (call.size() > 1)
      return out.if_else(out.is_truthy(call.call(1, {x})), append_to(0), append_to(1));
    out.raise_unless(out.is_tuple_of(2, x));
    for (const int side : {0, 1}) out.append_to(lists[side], out.field(x, side));
  });
  return out.tuple({out.end_list(lists[0]), out.end_list(lists[1])});
}

// An optional sorter and an optional fallback come last, from the argument `options`.
bool has_sorter(const Arguments& call, size_t options) {
  const bool sorts = call.is_function(options, 2);
  const size_t understood = options + (sorts ? 1 : 0);
  if (call.size() > understood + (call.is_function(understood, 0) ? 1 : 0))
    call.refuse("that sorter");
  return sorts;
}

// The first of equal elements wins. With a key, the state is {key, element}.
Definition extreme(bool greatest, bool keyed) {
  return [=](ElixirBuilder& out, const Arguments& call) {
    const size_t options = keyed ? 2 : 1;
    const bool sorts = has_sorter(call, options);
    const auto key_of = [&](Value x) { return keyed ? call.call(1, {x}) : x; };
    const auto key = [&](Value state) { return keyed ? out.field(state, 0) : state; };
    const auto start = [&](Value x) {
      return keyed ? out.tuple({out.target.unbox(key_of(x)), x}) : out.target.unbox(x);
    };
    const auto better = [&](Value next, Value best) {
      out.spend(costs::kComparison);
      const Values keys = {key(best), key(next)};
      if (!sorts) return out.choose(out.less(keys[!greatest], keys[greatest]), next, best);
      const Value keeps = call.call(options, keys);
      out.raise_unless(out.is_boolean(keeps));
      return out.choose(out.is_true(keeps), best, next);
    };
    const auto finish = [&](Value best) { return keyed ? out.field(best, 1) : best; };
    const auto best_of = [&](const Sequence& source) {
      const auto sequential = [&] {
        const Node* const code = sorts ? nullptr : call.code();
        return fold_from_first(out, source, start, better, finish, fallback(out, call), code);
      };
      return sorts ? sequential() : out.target.extremes(source, {greatest}, key_of, sequential);
    };
    // Elixir shows a sorter only the two ends of a range, even if they are the same element.
    const auto of_range = [&](Value range) {
      const auto of_ends = [&] { return better(last_of(out, range), out.first_of(range)); };
      return out.choose(out.has_next(range), of_ends, fallback(out, call));
    };
    if (keyed) return best_of(call.sequence(0));
    return sorts ? unless_range(out, call, of_range, best_of) : of_candidates(out, call, best_of);
  };
}

Partial min_max(ElixirBuilder& out, const Arguments& call) {
  if (call.size() == 2 && !call.is_function(1, 0)) call.refuse("a sorter");
  const auto start = [&](Value x) { return out.tuple(Values(2, out.target.unbox(x))); };
  const auto widen = [&](Value entry, Value ends) {
    const Value x = out.field(entry, 0);
    const Value least = out.field(ends, 0);
    out.spend(costs::kMinMaxElement);
    return out.tuple({out.choose(out.less(x, least), x, least),
                      out.larger(out.field(ends, 1), out.field(entry, 1))});
  };
  return of_candidates(out, call, [&](const Sequence& source) {
    return out.target.extremes(source, {false, true}, std::identity{}, [&] {
      return fold_from_first(out, source, start, widen, std::identity{}, fallback(out, call),
                             call.code());
    });
  });
}

}  // namespace

Value unless_range(ElixirBuilder& out, const Arguments& call, const Transform& of_range,
                   const Consumer& of_others) {
  const auto formula = [&](Value items) {
    const auto by_looping = [&] { return of_others(walk(out, items)); };
    return out.choose(out.is_range(items), [&] { return of_range(items); }, by_looping);
  };
  return with_items(out, call, formula, of_others);
}

void define_folds(Library& library) {
  define(library, "Enum.reduce", {2, 3}, reduce);
  library["Enum.reduce_while/3"] = reduce_while;
  library["Enum.map_reduce/3"] = map_reduce;
  library["Enum.sum/1"] = library["Enum.sum_by/2"] = sum;
  library["Enum.product/1"] = library["Enum.product_by/2"] = product;
  define(library, "Enum.count", {1, 2}, count);
  define(library, "Enum.min", {1, 2, 3}, extreme(false, false));
  define(library, "Enum.max", {1, 2, 3}, extreme(true, false));
  define(library, "Enum.min_by", {2, 3, 4}, extreme(false, true));
  define(library, "Enum.max_by", {2, 3, 4}, extreme(true, true));
  define(library, "Enum.min_max", {1, 2}, min_max);
  library["Enum.split_with/2"] = library["Enum.unzip/1"] = two_lists;
}

}  // namespace pelemay
