#include "compiler/lower/partial.hpp"

#include "backend/gpu/lower/axes.hpp"
#include "compiler/lower/partition.hpp"
#include "compiler/lower/stage_order.hpp"
#include "support/errors.hpp"

namespace pelemay {

using ir::Op;
using ir::Value;
using ir::Values;

namespace {

[[noreturn]] void refuse_stream(const Partial& partial) {
  throw Refusal(partial.line, "it keeps a lazy stream as a value",
                "End the stream with an Enum function in the same expression.");
}

}  // namespace

WrittenList written_list(const Values& elements) {
  WrittenList list;
  for (const Value element : elements) list.emplace_back(element);
  return list;
}

Values force_each(ElixirBuilder& out, const WrittenList& elements) {
  Values values;
  for (const Partial& element : elements) values.push_back(force(out, element));
  return values;
}

Value force(ElixirBuilder& out, const Partial& partial) {
  if (const auto* value = partial.as<Value>()) return *value;
  if (const auto* sequence = partial.as<Sequence>()) {
    if (!sequence->eager) refuse_stream(partial);
    return collect(out, *sequence, out.empty_list());
  }
  if (const auto* elements = partial.as<WrittenList>()) {
    if (elements->empty()) return out.empty_list();
    const Values values = force_each(out, *elements);
    const Value list = out.term(Op::ListStart);
    for (const Value element : values) out.effect(Op::ListAppend, {list, element});
    return out.term(Op::ListEnd, {list, out.empty_list()});
  }
  throw Refusal(partial.line, "it keeps a function as a value",
                "Call the function, or pass it straight to an Enum function or a helper.");
}

void discard(ElixirBuilder& out, const Partial& partial) {
  if (const auto* elements = partial.as<WrittenList>()) {
    for (const Partial& element : *elements) discard(out, element);
  }
  const auto* sequence = partial.as<Sequence>();
  if (sequence == nullptr || !sequence->must_run) return;
  if (!sequence->eager) refuse_stream(partial);
  each(out, *sequence, {[](Value) {}});
}

Sequence to_sequence(ElixirBuilder& out, const Partial& partial, std::string_view visitor) {
  if (const auto* sequence = partial.as<Sequence>()) return *sequence;
  const Value value = force(out, partial);
  const std::string name(visitor);
  return {.run = [=, &out](const Sink& sink) { walk(out, out.items(value, name)).run(sink); },
          .split = [=, &out] { return split_of_items(out, value, name); }};
}

Split split_of_items(ElixirBuilder& out, Value enumerable, std::string_view visitor) {
  const Value items = out.items(enumerable, visitor);
  if (out.order != nullptr) out.order->note_walk(out, items);
  const Value source = out.choose(
      out.is_range(items),
      [&] { return out.tuple({out.first_of(items), out.limit_of(items), out.step_of(items)}); },
      [&] { return out.pick(out.is_array(items), enumerable, items); });
  return {source, [&out](Value part) { return walk(out, out.items(part, "unknown")); }};
}

// Stages interleave, which shows only in which error comes first; and any error hands back.
void each(ElixirBuilder& out, const Sequence& sequence, const Sink& sink) {
  const Sink to_the_end = {[&](Value element) {
    out.spend(costs::kEagerElement);
    out.when(still_wanted(out, sink.stops), [&] { sink.take(element); });
  }};
  const Combiner elements = {
      Combiner::Tag::Elements, sequence.place,
      [&](const Sequence& part) { return collect(out, part, out.empty_list()); },
      [&](Value list) { walk(out, list).run(to_the_end); }};
  if ((sequence.eager || sink.stops.empty()) && partitioned(out, sequence, elements)) return;
  sequence.run(sequence.eager ? to_the_end : sink);
}

Sequence walk(ElixirBuilder& out, Value items) {
  return {[&out, items](const Sink& sink) {
    if (out.axes != nullptr && out.axes->spread(out, items, 0, sink)) return;
    if (out.order != nullptr) out.order->note_walk(out, items);
    const Value cursor = out.variable(items);
    const auto goes_on = [&] {
      return out.and_then(still_wanted(out, sink.stops),
                          [&] { return out.has_next(out.get(cursor)); });
    };
    out.repeat_while(goes_on, [&] {
      const Value here = out.get(cursor);
      const Value element = out.head(here);
      out.advance(cursor, out.tail(here));
      sink.take(element);
    });
    out.when(still_wanted(out, sink.stops), [&] {
      const Value end = out.get(cursor);
      out.require(out.is_items(end));
    });
  }};
}

Value still_wanted(ElixirBuilder& out, const Values& stops) {
  Value stopped = out.truth(false);
  for (const Value stop : stops) stopped = out.either(stopped, out.is_true(out.get(stop)));
  return out.negated(stopped);
}

Value collect(ElixirBuilder& out, const Sequence& sequence, Value tail) {
  const Value list = out.term(Op::ListStart);
  each(out, sequence, {[&](Value element) { out.effect(Op::ListAppend, {list, element}); }});
  return out.term(Op::ListEnd, {list, tail});
}

}  // namespace pelemay
