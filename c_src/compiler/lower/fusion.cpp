#include "compiler/lower/fusion.hpp"

#include <memory>

#include "compiler/lower/target.hpp"

namespace pelemay {

using namespace ir;

void each(ElixirBuilder& out, const Sequence& sequence, const Sink& sink) {
  const Take take = [&, line = out.location().line](Value element) {
    const AtLine of_consumer(out, line);
    sink.take(element);
  };
  const Sink to_the_end = {[&](Value element) {
    out.spend(costs::kEagerElement);
    out.when(still_wanted(out, sink.stops), [&] { take(element); });
  }};
  const bool takes_all = sequence.eager || sink.stops.empty();
  const Combiner elements = {Combiner::Tag::Elements, takes_all ? sequence.stage : nullptr,
                             [&](const Sequence& part) { return collect(out, part); },
                             [&](Value list) { walk(out, list).run(to_the_end); }};
  const AtLine of_stage(out, sequence.line);
  out.target.fold(sequence, elements,
                  [&] { sequence.run(sequence.eager ? to_the_end : Sink{take, sink.stops}); });
}

void each(ElixirBuilder& out, const Sequence& sequence, const Take& take) {
  each(out, sequence, Sink{take});
}

void each_prepared(ElixirBuilder& out, const Sequence& source, const Node* code, size_t count,
                   const std::function<Values(Value)>& prepare, const TakeRow& take) {
  const auto in_task = [&](const Sequence& part) {
    const Value list = out.start_list();
    each(out, part, [&](Value x) { out.append_to(list, out.tuple(prepare(x))); });
    return out.end_list(list);
  };
  const Sink rows = {[&](Value row) {
    Values fields;
    for (size_t i = 0; i < count; ++i) fields.push_back(out.field(row, i));
    take(fields);
  }};
  const auto take_rows = [&](Value list) { walk(out, list).run(rows); };
  out.target.fold(source, {Combiner::Tag::Batch, code, in_task, take_rows},
                  [&] { each(out, source, [&](Value x) { take(prepare(x)); }); });
}

Value collect(ElixirBuilder& out, const Sequence& sequence, std::optional<Value> tail) {
  const AtLine of_stage(out, sequence.line);
  const Value end = tail ? *tail : out.empty_list();
  const Value list = out.start_list();
  each(out, sequence, [&](Value element) { out.append_to(list, element); });
  return out.term(Op::ListEnd, {list, end});
}

Sequence walk(ElixirBuilder& out, Value items) {
  const auto with_cursor = [&out, items](const Sink& sink) {
    out.target.before_walk(items);
    const Value cursor = out.variable(items);
    const auto has_next = [&] { return out.has_next(out.get(cursor)); };
    const auto goes_on = [&] { return out.and_then(still_wanted(out, sink.stops), has_next); };
    out.repeat_while(goes_on, [&] {
      const Value here = out.get(cursor);
      const Value element = out.head(here);
      out.advance(cursor, out.tail(here));
      sink.take(element);
    });
    out.when(still_wanted(out, sink.stops), [&] { out.require_proper(out.get(cursor)); });
  };
  return {[=, &out](const Sink& s) { out.target.loop(items, 0, s, [&] { with_cursor(s); }); }};
}

Value still_wanted(ElixirBuilder& out, const Values& stops) {
  Value stopped = out.truth(false);
  for (const Value stop : stops) stopped = out.either(stopped, out.is_set(stop));
  return out.negated(stopped);
}

Split split_of(ElixirBuilder& out, const Sequence& sequence) {
  return sequence.split ? sequence.split() : split_of_list(out, sequence);
}

Split split_of_list(ElixirBuilder& out, const Sequence& sequence) {
  Split split = split_of_items(out, sequence.eager ? collect(out, sequence) : out.empty_list(), "");
  split.is_made = true;
  split.is_possible = sequence.eager;
  return split;
}

Split split_of_items(ElixirBuilder& out, Value enumerable, std::string_view visitor) {
  const Value items = out.items(enumerable, visitor);
  out.target.before_walk(items);
  const Value source = out.choose(
      out.is_range(items),
      [&] { return out.tuple({out.first_of(items), out.limit_of(items), out.step_of(items)}); },
      [&] { return out.choose(out.is_array(items), enumerable, items); });
  return {source, [&out](Value part) { return walk(out, out.items(part, "")); }};
}

Sequence stateless(ElixirBuilder& out, const Sequence& source, const Node* code,
                   const std::function<Sequence(const Sequence&)>& staging) {
  Sequence whole = staging(source);
  whole.stage = code;
  // The source is shared, or each stage would hold two copies of all the stages before it.
  whole.split = [=, &out, before = std::make_shared<const Sequence>(source)] {
    Split split = split_of(out, *before);
    split.over = [staging, inner = split.over](Value part) { return staging(inner(part)); };
    split.stages.push_back(code);
    return split;
  };
  return whole;
}

}  // namespace pelemay
