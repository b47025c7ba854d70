// The functions of Enum and Stream that pick elements by their place. On a list that exists they
// give its own tail or a window onto it, and on a range they count instead of walking.
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using ir::Op;
using ir::Value;
using Test = std::function<Value(Value)>;

// Whether to go by the elements as they come, which cannot count from the end.
bool streams(ElixirBuilder& out, const Arguments& call) {
  const auto* count = call[1].as<Value>();
  const bool from_end = count != nullptr && out.integer_of(*count).value_or(0) < 0;
  return !from_end && (call.is_lazy() || call[0].as<Sequence>() != nullptr);
}

Value natural(ElixirBuilder& out, const Arguments& call, size_t index) {
  const Value count = call.integer(index);
  out.require(out.negated(out.is_negative(count)));
  return count;
}

// What is left after the elements that pass `test`.
Value skip_while(ElixirBuilder& out, Value items, const Test& test) {
  const Value cursor = out.variable(items);
  const auto goes_on = [&] {
    const Value here = out.get(cursor);
    return out.and_then(out.has_next(here), [&] { return test(out.head(here)); });
  };
  out.repeat_while(goes_on, [&] { out.advance(cursor, out.tail(out.get(cursor))); });
  const Value rest = out.get(cursor);
  out.require(out.is_items(rest));
  return rest;
}

// A test that passes so many times.
Test countdown(ElixirBuilder& out, Value count) {
  return [&out, left = out.variable(count)](Value) {
    out.increment(left, -1);
    return out.negated(out.is_negative(out.get(left)));
  };
}

Value skip(ElixirBuilder& out, Value items, Value count) {
  const auto in_range = [&] {
    const Value step = out.step_of(items);
    const Value first = out.add(out.first_of(items), out.apply(Op::Mul, {count, step}));
    return out.term(Op::Range, {first, out.limit_of(items), step});
  };
  const auto in_array = [&] {
    const Value size = out.runtime_call(pelemay_length, {items});
    return out.term(Op::SkipElements, {items, out.pick(out.less(size, count), size, count)});
  };
  return out.choose(out.is_range(items), in_range, [&] {
    return out.choose(out.is_array(items), in_array,
                      [&] { return skip_while(out, items, countdown(out, count)); });
  });
}

// A negative index counts from the end, and may still be negative afterwards.
Value place(ElixirBuilder& out, Value items, Value index) {
  return out.choose(
      out.is_negative(index), [&] { return out.add(index, size_of(out, items)); },
      [=] { return index; });
}

Partial first_few(ElixirBuilder& out, const Arguments& call, const Sequence& source, Value count) {
  Partial result = stage(call, source, [=, &out](const Sink& sink) {
    const Value left = out.variable(count);
    const Value done = stop_flag(out);
    out.set(done, out.box(out.negated(out.is_positive(count))));
    each(out, source, stopping(sink, done, [&](Value x) {
           out.increment(left, -1);
           out.set(done, out.box(out.is_zero(out.get(left))));
           sink.take(x);
         }));
  });
  std::get<Sequence>(result.is).endless = false;
  return result;
}

Partial after(ElixirBuilder& out, const Arguments& call, const Sequence& source,
              const std::function<Test()>& new_test) {
  return stage(call, source, [=, &out](const Sink& sink) {
    const Test test = new_test();
    const Value dropping = out.variable(out.boolean(true));
    each(out, source,
         {[&](Value x) {
            const Value drops =
                out.and_then(out.is_true(out.get(dropping)), [&] { return test(x); });
            out.set(dropping, out.box(drops));
            out.when(out.negated(drops), [&] { sink.take(x); });
          },
          sink.stops});
  });
}

Partial take(ElixirBuilder& out, const Arguments& call) {
  if (streams(out, call)) return first_few(out, call, call.sequence(0), natural(out, call, 1));
  const Value items = call.items(0);
  const Value count = call.integer(1);
  const Value from_end = out.is_negative(count);
  const Value rest = out.choose(
      from_end,
      [&] { return skip(out, items, out.larger(place(out, items, count), out.integer(0))); },
      [=] { return items; });
  return first_few(out, call, walk(out, rest), out.apply(Op::Abs, {count}));
}

Partial drop(ElixirBuilder& out, const Arguments& call) {
  if (streams(out, call)) {
    const Value count = natural(out, call, 1);
    return after(out, call, call.sequence(0), [=, &out] { return countdown(out, count); });
  }
  const Value items = call.items(0);
  const Value count = call.integer(1);
  const auto all_but_last = [&] {
    return first_few(out, call, walk(out, items), place(out, items, count));
  };
  if (call.is_lazy()) return all_but_last();
  return {out.choose(
      out.is_negative(count), [&] { return force(out, all_but_last()); },
      [&] { return to_list(out, skip(out, items, count)); })};
}

Partial take_while(ElixirBuilder& out, const Arguments& written) {
  const Arguments call = written.with({written[0], {written.function(1, 1)}});
  const Sequence source = call.sequence(0);
  Partial result = stage(call, source, [=, &out](const Sink& sink) {
    const Value done = stop_flag(out);
    each(out, source, stopping(sink, done, [&](Value x) {
           out.either_way(
               out.is_truthy(call.call(1, {x})), [&] { sink.take(x); },
               [&] { out.set(done, out.boolean(true)); });
         }));
  });
  std::get<Sequence>(result.is).endless = false;
  return result;
}

Partial drop_while(ElixirBuilder& out, const Arguments& written) {
  const Arguments call = written.with({written[0], {written.function(1, 1)}});
  const Test test = [call, &out](Value x) { return out.is_truthy(call.call(1, {x})); };
  if (streams(out, call)) return after(out, call, call.sequence(0), [test] { return Test(test); });
  out.pace.unrelated = true;
  return {to_list(out, skip_while(out, call.items(0), test))};
}

Partial at(ElixirBuilder& out, const Arguments& call) {
  const Value otherwise = call.value_or(2, out.atom(kNilAtom));
  const auto* pipeline = call[0].as<Sequence>();
  if (pipeline != nullptr && !pipeline->eager && streams(out, call)) {
    const Value result = out.variable(otherwise);
    const Value wanted = out.add(natural(out, call, 1), out.integer(1));
    const Value left = out.variable(wanted);
    each(out, *first_few(out, call, *pipeline, wanted).as<Sequence>(), {[&](Value x) {
           out.increment(left, -1);
           out.when(out.is_zero(out.get(left)), [&] { out.set(result, x); });
         }});
    return {out.get(result)};
  }

  const Value items = call.items(0);
  const Value index = place(out, items, call.integer(1));
  return {out.choose(
      out.is_negative(index), [=] { return otherwise; },
      [&] {
        const Value rest = skip(out, items, index);
        return out.choose(
            out.has_next(rest), [&] { return out.head(rest); }, [=] { return otherwise; });
      })};
}

// Releases differ on a start before the first element, so that is handed back.
Partial window(ElixirBuilder& out, const Arguments& call, Value items, Value first, Value count) {
  out.require(out.negated(out.is_negative(first)));
  return first_few(out, call, walk(out, skip(out, items, first)), count);
}

Partial slice(ElixirBuilder& out, const Arguments& call) {
  const Value items = call.items(0);
  if (call.size() == 3) {
    const Value first = place(out, items, call.integer(1));
    return window(out, call, items, first, natural(out, call, 2));
  }
  const Value range = out.items(call.value(1), "unknown");
  out.require(out.and_then(out.is_range(range),
                           [&] { return out.same(out.step_of(range), out.integer(1)); }));
  const Value start = out.first_of(range);
  const Value last = out.limit_of(range);
  const auto between = [&] {
    // Elixir counts the elements for a falling range, and so raises on an improper list.
    out.when(out.less(last, start), [&] { size_of(out, items); });
    const Value first = place(out, items, start);
    const Value count = out.add(out.subtract(place(out, items, last), first), out.integer(1));
    return force(out, window(out, call, items, first, count));
  };
  return {out.choose(
      out.both(out.negated(out.is_negative(start)), out.same(last, out.integer(-1))),
      [&] { return to_list(out, skip(out, items, start)); }, between)};
}

struct Chunking {
  Value count;
  Value step;
  Value leftover;
};

// Gives the elements after the last whole chunk, padded, unless there are none or they are
// unwanted.
Value last_chunk(ElixirBuilder& out, const Chunking& how, Value rest) {
  const Value missing = out.subtract(how.count, size_of(out, rest));
  out.require(out.is_list(how.leftover));
  return collect(out, walk(out, rest), out.runtime_call(pelemay_take, {how.leftover, missing}));
}

void windows(ElixirBuilder& out, Value list, const Chunking& how, const Sink& sink) {
  const Value cursor = out.variable(list);
  const Value left = out.variable(size_of(out, list));
  const Value discards = out.same(how.leftover, out.atom(kDiscardAtom));
  const Value least = out.pick(discards, how.count, out.integer(1));
  const auto goes_on = [&] {
    return out.both(still_wanted(out, sink.stops), out.negated(out.less(out.get(left), least)));
  };
  out.repeat_while(goes_on, [&] {
    const Value here = out.get(cursor);
    const Value partial = out.less(out.get(left), how.count);
    const Value chunk = out.choose(
        partial, [&] { return last_chunk(out, how, here); },
        [&] { return out.term(Op::Window, {here, how.count}); });
    out.set(left, out.pick(partial, out.integer(0), out.subtract(out.get(left), how.step)));
    out.advance(cursor, skip_while(out, here, countdown(out, how.step)));
    out.spend(costs::kChunk);
    sink.take(chunk);
  });
}

// For a stream, whose elements may not be evaluated before they are wanted.
void buffered_chunks(ElixirBuilder& out, const Sequence& source, const Chunking& how,
                     const Sink& sink) {
  const Value newest_first = out.variable(out.empty_list());
  const Value held = out.variable(out.integer(0));  // negative while elements are being skipped
  each(out, source,
       {[&](Value x) {
          out.increment(held, 1);
          out.when(out.is_positive(out.get(held)),
                   [&] { out.set(newest_first, out.cons(x, out.get(newest_first))); });
          out.when(out.same(out.get(held), how.count), [&] {
            const Value all = out.get(newest_first);
            out.set(held, out.subtract(how.count, how.step));
            out.set(newest_first, out.runtime_call(pelemay_take, {all, out.get(held)}));
            sink.take(out.runtime_call(pelemay_reverse, {all}));
          });
        },
        sink.stops});

  const Value pads = out.negated(out.same(how.leftover, out.atom(kDiscardAtom)));
  out.when(
      out.both(still_wanted(out, sink.stops), out.both(pads, out.is_positive(out.get(held)))), [&] {
        sink.take(last_chunk(out, how, out.runtime_call(pelemay_reverse, {out.get(newest_first)})));
      });
}

Partial chunk_every(ElixirBuilder& out, const Arguments& call) {
  const Value count = call.integer(1);
  const Chunking how{count, call.size() > 2 ? call.integer(2) : count,
                     call.value_or(3, out.empty_list())};
  out.require(out.both(out.is_positive(how.count), out.is_positive(how.step)));
  if (call.is_lazy()) {
    const Sequence source = call.sequence(0);
    return stage(call, source,
                 [=, &out](const Sink& sink) { buffered_chunks(out, source, how, sink); });
  }
  const Value list = to_list(out, call.items(0));
  return stage(call, {}, [=, &out](const Sink& sink) { windows(out, list, how, sink); });
}

}  // namespace

Value size_of(ElixirBuilder& out, Value items) {
  const auto of_range = [&] {
    const Value steps = out.apply(
        Op::Quot, {out.subtract(out.limit_of(items), out.first_of(items)), out.step_of(items)});
    return out.pick(out.has_next(items), out.add(steps, out.integer(1)), out.integer(0));
  };
  return out.choose(out.is_range(items), of_range,
                    [&] { return out.runtime_call(pelemay_length, {items}); });
}

Value to_list(ElixirBuilder& out, Value items) {
  return out.choose(
      out.either(out.is_range(items), out.is_array(items)),
      [&] { return collect(out, walk(out, items), out.empty_list()); }, [=] { return items; });
}

void define_slices(Library& library) {
  for (const std::string module : {"Enum.", "Stream."}) {
    library[module + "take/2"] = take;
    library[module + "drop/2"] = drop;
    library[module + "take_while/2"] = take_while;
    library[module + "drop_while/2"] = drop_while;
    define(library, module + "chunk_every", {2, 3, 4}, chunk_every);
  }
  define(library, "Enum.at", {2, 3}, at);
  define(library, "Enum.slice", {2, 3}, slice);

  library["Enum.to_list/1"] = [](ElixirBuilder& out, const Arguments& call) {
    if (call[0].as<Sequence>() == nullptr) return Partial{to_list(out, call.items(0))};
    return into(out, call.sequence(0), {WrittenList{}});
  };
  library["Enum.reverse/1"] = [](ElixirBuilder& out, const Arguments& call) {
    return Partial{out.runtime_call(pelemay_reverse, {to_list(out, call.items(0))})};
  };
}

}  // namespace pelemay
