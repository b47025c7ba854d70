// This file defines the functions of Enum and Stream that pick elements by their position. On a
// list that exists they return its own tail or a window onto it, and on a range they compute its
// ends.
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using namespace ir;

// `streams` decides whether to take the elements as they come, which cannot count from the end.
bool streams(ElixirBuilder& out, const Arguments& call) {
  const auto* count = call[1].as<Value>();
  const bool from_end = count != nullptr && out.integer_of(*count).value_or(0) < 0;
  return !from_end && (call.is_lazy() || call.is_pipeline(0));
}

Value count_from_start(ElixirBuilder& out, const Arguments& call) {
  const Value count = call.integer(1);
  out.require(out.is_natural(count), BailoutReason::NegativeCount);
  return count;
}

// `skip_while` returns what is left of `items` when `goes_on` is false. `step` may move the cursor.
Value skip_while(ElixirBuilder& out, Value items, const Lazy<Value>& goes_on, const Take& step) {
  const Value cursor = out.variable(items);
  const auto has_next = [&] { return out.has_next(out.get(cursor)); };
  out.repeat_while([&] { return out.and_then(has_next(), goes_on); }, [&] { step(cursor); });
  const Value rest = out.get(cursor);
  out.require_proper(rest);
  return rest;
}

Value skip_in_list(ElixirBuilder& out, Value list, Value count) {
  const Value left = out.variable(count);
  const auto goes_on = [&] { return out.is_positive(out.get(left)); };
  return skip_while(out, list, goes_on, [&](Value cursor) {
    out.increment(left, -1);
    out.advance(cursor, out.tail(out.get(cursor)));
  });
}

Value skip(ElixirBuilder& out, Value items, Value count) {
  const auto in_range = [&] {
    const Value step = out.step_of(items);
    const Value first = out.add(out.first_of(items), out.multiply(count, step));
    return out.term(Op::Range, {first, out.limit_of(items), step});
  };
  const auto in_array = [&] {
    const Value size = out.runtime_call(pelemay_length, {items});
    return out.term(Op::SkipElements, {items, out.choose(out.less(size, count), size, count)});
  };
  const auto in_list = [&] { return skip_in_list(out, items, count); };
  return out.choose(out.is_range(items), in_range,
                    [&] { return out.choose(out.is_array(items), in_array, in_list); });
}

// A negative index counts from the end, and its position may still be negative.
Value position(ElixirBuilder& out, Value items, Value index) {
  const auto from_end = [&] { return out.add(index, size_of(out, items)); };
  return out.choose(out.is_negative(index), from_end, index);
}

Sequence first_few(ElixirBuilder& out, const Arguments& call, const Sequence& source, Value count) {
  return stage(call, {.must_run = source.must_run}, [=, &out](const Sink& sink) {
    const Value left = out.variable(count);
    const Value done = stop_flag(out);
    out.set(done, out.box(out.negated(out.is_positive(count))));
    each(out, source, stopping(sink, done, [&](Value x) {
           out.increment(left, -1);
           out.set(done, out.box(out.is_zero(out.get(left))));
           sink.take(x);
         }));
  });
}

// `dropping` leaves out the first elements for which a test holds. `new_test` makes its state.
Partial dropping(ElixirBuilder& out, const Arguments& call,
                 const std::function<Transform()>& new_test) {
  const Sequence source = call.sequence(0);
  return {stage(call, source, [=, &out](const Sink& sink) {
    const Transform test = new_test();
    const Value at_start = out.flag(true);
    const auto take = [&](Value x) {
      const Value drops = out.and_then(out.is_set(at_start), [&] { return test(x); });
      out.set(at_start, out.box(drops));
      out.when(out.negated(drops), [&] { sink.take(x); });
    };
    each(out, source, {take, sink.stops});
  })};
}

Partial take(ElixirBuilder& out, const Arguments& call) {
  if (streams(out, call))
    return {first_few(out, call, call.sequence(0), count_from_start(out, call))};
  const Value items = call.items(0);
  const Value count = call.integer(1);
  const auto last_few = [&] {
    return skip(out, items, out.larger(position(out, items, count), out.integer(0)));
  };
  const Value rest = out.choose(out.is_negative(count), last_few, items);
  return {first_few(out, call, walk(out, rest), out.apply(Op::Abs, {count}))};
}

Partial drop(ElixirBuilder& out, const Arguments& call) {
  if (streams(out, call)) {
    return dropping(out, call, [&out, count = count_from_start(out, call)] {
      return [&out, left = out.variable(count)](Value) {
        out.increment(left, -1);
        return out.is_natural(out.get(left));
      };
    });
  }
  const Value items = call.items(0);
  const Value count = call.integer(1);
  const auto all_but_last = [&] {
    return first_few(out, call, walk(out, items), position(out, items, count));
  };
  if (call.is_lazy()) return {all_but_last()};
  return out.choose(
      out.is_negative(count), [&] { return collect(out, all_but_last()); },
      [&] { return to_list(out, skip(out, items, count)); });
}

Partial take_while(ElixirBuilder& out, const Arguments& written) {
  const Arguments call = written.with({written[0], {written.function(1, 1)}});
  const Sequence source = call.sequence(0);
  return {stage(call, {.must_run = source.must_run}, [=, &out](const Sink& sink) {
    const Value done = stop_flag(out);
    each(out, source, stopping(sink, done, [&](Value x) {
           const Value passes = out.is_truthy(call.call(1, {x}));
           out.if_else(passes, [&] { sink.take(x); }, [&] { out.set_flag(done); });
         }));
  })};
}

Partial drop_while(ElixirBuilder& out, const Arguments& written) {
  const Arguments call = written.with({written[0], {written.function(1, 1)}});
  const auto test = [call, &out](Value x) { return out.is_truthy(call.call(1, {x})); };
  if (streams(out, call)) return dropping(out, call, [test] { return Transform(test); });
  const Value items = call.items(0);
  const Value done = stop_flag(out);
  const auto step = [&](Value cursor) {
    const Value here = out.get(cursor);
    const auto advance = [&] { out.advance(cursor, out.tail(here)); };
    out.if_else(test(out.head(here)), advance, [&] { out.set_flag(done); });
  };
  return to_list(out, skip_while(out, items, [&] { return still_wanted(out, {done}); }, step));
}

Partial at(ElixirBuilder& out, const Arguments& call) {
  const Value otherwise = call.value_or_nil(2);
  if (!call[0].is_eager() && streams(out, call)) {
    const Value result = out.variable(otherwise);
    const Value wanted = out.add(count_from_start(out, call), out.integer(1));
    const Value left = out.variable(wanted);
    each(out, first_few(out, call, call.sequence(0), wanted), [&](Value x) {
      out.increment(left, -1);
      out.when(out.is_zero(out.get(left)), [&] { out.set(result, x); });
    });
    return out.get(result);
  }

  const Value items = call.items(0);
  const Value index = position(out, items, call.integer(1));
  return out.choose(out.is_negative(index), otherwise, [&] {
    const Value rest = skip(out, items, index);
    return out.choose(out.has_next(rest), [&] { return out.head(rest); }, otherwise);
  });
}

Partial slice(ElixirBuilder& out, const Arguments& call) {
  const Value items = call.items(0, true);
  // Releases of Elixir differ on a start before the first element.
  const auto window = [&](Value first, Value count) {
    out.require(out.is_natural(first), BailoutReason::OddSlice);
    return first_few(out, call, walk(out, skip(out, items, first)), count);
  };
  if (call.size() == 3) {
    const Value first = position(out, items, call.integer(1));
    const Value count = call.integer(2);
    out.raise_unless(out.is_natural(count));
    return {window(first, count)};
  }
  const Value range = out.items(call.value(1), "");
  const auto is_dense = [&] { return out.same(out.step_of(range), out.integer(1)); };
  out.require(out.and_then(out.is_range(range), is_dense), BailoutReason::OddSlice);
  const Value start = out.first_of(range);
  const Value last = out.limit_of(range);
  const auto between = [&] {
    // Elixir counts the elements for a falling range, and so raises on an improper list.
    out.when(out.less(last, start), [&] { size_of(out, items); });
    const Value first = position(out, items, start);
    const Value count = out.add(out.subtract(position(out, items, last), first), out.integer(1));
    return collect(out, window(first, count));
  };
  const Value is_suffix = out.both(out.is_natural(start), out.same(last, out.integer(-1)));
  return out.choose(is_suffix, [&] { return to_list(out, skip(out, items, start)); }, between);
}

struct Chunking {
  Value count;
  Value step;
  Value leftover;
};

// `last_chunk` pads the elements that are left after the last whole chunk.
Value last_chunk(ElixirBuilder& out, const Chunking& how, Value rest) {
  const Value missing = out.subtract(how.count, size_of(out, rest));
  out.require(out.is_list(how.leftover), BailoutReason::OddLeftover);
  return collect(out, walk(out, rest), out.runtime_call(pelemay_take, {how.leftover, missing}));
}

// The chunks of a list are windows onto it, so they need no copy.
void windows(ElixirBuilder& out, Value list, const Chunking& how, const Sink& sink) {
  const Value cursor = out.variable(list);
  const Value left = out.variable(size_of(out, list));
  const Value discards = out.same(how.leftover, out.atom(kDiscardAtom));
  const Value least = out.choose(discards, how.count, out.integer(1));
  const auto goes_on = [&] {
    return out.both(still_wanted(out, sink.stops), out.negated(out.less(out.get(left), least)));
  };
  out.repeat_while(goes_on, [&] {
    const Value here = out.get(cursor);
    const Value is_short = out.less(out.get(left), how.count);
    const auto whole = [&] { return out.term(Op::Window, {here, how.count}); };
    const Value chunk = out.choose(is_short, [&] { return last_chunk(out, how, here); }, whole);
    out.set(left, out.choose(is_short, out.integer(0), out.subtract(out.get(left), how.step)));
    out.advance(cursor, skip_in_list(out, here, how.step));
    out.spend(costs::kChunk);
    sink.take(chunk);
  });
}

// The chunks of a stream are buffered, because no element may be computed before it is wanted.
void buffered_chunks(ElixirBuilder& out, const Sequence& source, const Chunking& how,
                     const Sink& sink) {
  const Value newest_first = out.variable(out.empty_list());
  const Value held = out.variable(out.integer(0));  // negative while elements are being skipped
  const auto holds_any = [&] { return out.is_positive(out.get(held)); };
  const auto take = [&](Value x) {
    out.increment(held, 1);
    out.when(holds_any(), [&] { out.set(newest_first, out.cons(x, out.get(newest_first))); });
    out.when(out.same(out.get(held), how.count), [&] {
      const Value all = out.get(newest_first);
      out.set(held, out.subtract(how.count, how.step));
      out.set(newest_first, out.runtime_call(pelemay_take, {all, out.get(held)}));
      sink.take(out.reverse(all));
    });
  };
  each(out, source, {take, sink.stops});

  const Value pads = out.negated(out.same(how.leftover, out.atom(kDiscardAtom)));
  out.when(out.both(still_wanted(out, sink.stops), out.both(pads, holds_any())),
           [&] { sink.take(last_chunk(out, how, out.reverse(out.get(newest_first)))); });
}

Partial chunk_every(ElixirBuilder& out, const Arguments& call) {
  const Value count = call.integer(1);
  const Chunking how{count, call.size() > 2 ? call.integer(2) : count,
                     call.size() > 3 ? call.value(3) : out.empty_list()};
  out.raise_unless(out.both(out.is_positive(how.count), out.is_positive(how.step)));
  if (call.is_lazy()) {
    const Sequence source = call.sequence(0);
    return {
        stage(call, source, [=, &out](auto& sink) { buffered_chunks(out, source, how, sink); })};
  }
  const Value list = to_list(out, call.items(0));
  return {stage(call, {}, [=, &out](const Sink& sink) { windows(out, list, how, sink); })};
}

}  // namespace

Value size_of(ElixirBuilder& out, Value items) {
  const auto of_range = [&] {
    const Value span = out.subtract(out.limit_of(items), out.first_of(items));
    const Value steps = out.apply(Op::Quot, {span, out.step_of(items)});
    return out.choose(out.has_next(items), out.add(steps, out.integer(1)), out.integer(0));
  };
  const auto of_others = [&] { return out.runtime_call(pelemay_length, {items}); };
  return out.choose(out.is_range(items), of_range, of_others);
}

Value to_list(ElixirBuilder& out, Value items) {
  const auto copied = [&] { return collect(out, walk(out, items)); };
  return out.choose(out.either(out.is_range(items), out.is_array(items)), copied, items);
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
    return call.is_pipeline(0) ? as_list(call.sequence(0)) : to_list(out, call.items(0));
  };
  library["Enum.reverse/1"] = [](ElixirBuilder& out, const Arguments& call) {
    return out.reverse(to_list(out, call.items(0)));
  };
}

}  // namespace pelemay
