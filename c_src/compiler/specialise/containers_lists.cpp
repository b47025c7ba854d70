// This file builds the operations on lists, windows and ranges.
#include <cstddef>

#include "compiler/specialise/containers.hpp"
#include "compiler/specialise/type_switch.hpp"

namespace pelemay {

using namespace ir;
using Tag = Layout::Tag;

Typed Containers::range(const Typed& first, const Typed& last, const Typed& step) {
  const auto field = [this](const Typed& value) { return out_.integer(out_.integer_of(value)); };
  return out_.aggregate(Tag::Range, {field(first), field(last), field(step)});
}

// A window onto a window is one onto a copy, so that shapes do not nest without end.
Typed Containers::window(const Typed& list, Value count) {
  const auto copied = [this](const Aggregate& inner) { return out_.term(out_.materialise(inner)); };
  const Typed base =
      TypeSwitch(out_, list).when({Kind::Term}, std::identity{}).when(Tag::Window, copied).choose();
  return out_.aggregate(Tag::Window, {base, out_.integer(count)});
}

Typed Containers::range_field(const Typed& range, size_t index) {
  const auto field = [index](const Aggregate& all) { return all.fields[index]; };
  return TypeSwitch(out_, range).when(Tag::Range, field).choose();
}

Typed Containers::cons(const Typed& head, const Typed& tail) {
  const Value first = memory_.stored(head);
  return out_.term(memory_.list_at(memory_.new_cell(first, memory_.stored(tail))));
}

Value Containers::has_next(const Typed& items) {
  const auto in_range = [&] {
    const auto part = [&](size_t index) { return out_.integer_of(range_field(items, index)); };
    // Flipping every bit reverses the order, so either direction takes one test in each iteration.
    const Value flips = out_.select(out_.with(Op::Less, part(2), 0), out_.whole(-1), out_.whole(0));
    return out_.apply(Op::LessEqual, {out_.apply(Op::Xor, {part(0), flips}),
                                      out_.apply(Op::Xor, {part(1), flips})});
  };
  const auto of_array = [&](const Aggregate& all) { return out_.boolean(bits_.has_element(all)); };
  return out_.payload(
      Kind::Boolean, TypeSwitch(out_, items).when(Tag::Array, of_array).otherwise([&] {
        const Value has_step = out_.and_then(out_.has_tag(Tag::Range, items), in_range);
        return out_.boolean(out_.either(is(PELEMAY_IS_CELL, items), has_step));
      }));
}

Typed Containers::items(const Typed& enumerable, int visitor) {
  const auto as_range = memory_.on_path(Memory::Path::EnumeratedRange, [&] {
    const auto part = [&](int index) { return out_.integer_of_word(memory_.result(index)); };
    return range(part(0), part(1), part(2));
  });
  const auto enumerated = [&](const Typed& source) {
    return memory_.on_path(Memory::Path::Enumerated, [&, source] {
      const Memory::Pair opened =
          memory_.call_for_term(pelemay_enumerate, {memory_.stored(source), out_.word(visitor)});
      return out_.choose(out_.equals(opened.second, PELEMAY_LIST), out_.term(opened.first), [&] {
        return out_.choose(out_.equals(opened.second, PELEMAY_RANGE), as_range,
                           [&] { return bits_.array(opened); });
      });
    });
  };
  const auto of_term = [&](const Typed& value) {
    const Value is_list = out_.either(is(PELEMAY_IS_CELL, value), is(PELEMAY_IS_EMPTY, value));
    return out_.choose(is_list, memory_.on_path(Memory::Path::List, value), enumerated(value));
  };
  const auto itself = [this](const Aggregate& all) { return out_.aggregate(all); };
  const auto of_map = [&](const Aggregate& map) { return enumerated(itself(map))(); };
  return TypeSwitch(out_, enumerable)
      .when({Kind::Term}, of_term)
      .when(Tag::Range, itself)
      .when(Tag::Window, itself)
      .when(Tag::Record, of_map)
      .when(Tag::Map, of_map)
      .otherwise([this] { return out_.bail_out(BailoutReason::OddSource); });
}

Typed Containers::head(const Typed& items) {
  return TypeSwitch(out_, items)
      .when(Tag::Array, [this](const Aggregate& array) { return bits_.first_element(array); })
      .when({Kind::Term}, [this](auto& term) { return memory_.term_head(term); })
      .when(Tag::Range, [](const Aggregate& range) { return range.fields[0]; })
      .when(Tag::Window, [this](const Aggregate& window) { return head(window.fields[0]); })
      .choose();
}

Typed Containers::tail(const Typed& items) {
  const auto of_range = [&](Aggregate rest) {
    rest.fields[0] = arithmetic_.add_sub_mul(Op::Add, rest.fields[0], rest.fields[2]);
    return range(rest.fields[0], rest.fields[1], rest.fields[2]);
  };
  const auto of_window = [&](const Aggregate& old) {
    return window(tail(old.fields[0]), out_.with(Op::Sub, out_.integer_of(old.fields[1]), 1));
  };
  return TypeSwitch(out_, items)
      .when(Tag::Array, [this](auto& array) { return bits_.skip_elements(array, out_.whole(1)); })
      .when({Kind::Term}, [this](auto& term) { return memory_.term_tail(term); })
      .when(Tag::Range, of_range)
      .when(Tag::Window, of_window)
      .choose();
}

Containers::ListBuilder Containers::start_list() {
  const Value cell = memory_.new_cell(memory_.empty_list(), memory_.empty_list());
  return {out_.variable(memory_.list_at(cell)), out_.variable(cell),
          out_.variable(memory_.context(offsetof(PelemayContext, collections)))};
}

// The last cell may be in the old generation after a collection, and must not then point to a newer
// term. So the list goes on in a new segment. `tail` must not suspend.
void Containers::link(const ListBuilder& list, const Lazy<Value>& tail) {
  const Value now = memory_.context(offsetof(PelemayContext, collections));
  out_.when(out_.negated(out_.equal(out_.get(list.collections), now)), [&] {
    const auto [segment, cell] =
        memory_.call_for_term(pelemay_new_segment, {out_.get(list.segment)});
    out_.set(list.segment, segment);
    out_.set(list.last, cell);
    out_.set(list.collections, now);
  });
  const Value last = out_.get(list.last);
  out_.effect(Op::Store, {last, tail()}, 1);
}

void Containers::append(const ListBuilder& list, const Typed& element) {
  const Value head = memory_.stored(element);
  link(list, [&] {
    const Value cell = memory_.new_cell(head, memory_.empty_list());
    out_.set(list.last, cell);
    return memory_.list_at(cell);
  });
}

Typed Containers::end_list(const ListBuilder& list, const Typed& tail) {
  link(list, memory_.stored(tail));
  const Typed segment = out_.term(out_.get(list.segment));
  const Typed older = memory_.term_head(segment);
  const Typed newest = memory_.term_tail(segment);
  return out_.choose(memory_.term_is(PELEMAY_IS_EMPTY, older), newest, [&] {
    const Values parts = {out_.payload(Kind::Term, older), out_.payload(Kind::Term, newest)};
    return out_.term(memory_.call_for_term(pelemay_join_segments, parts).first);
  });
}

}  // namespace pelemay
