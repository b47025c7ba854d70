// This file builds the operations on lists, windows and ranges. A list in the arena is a run of
// cells, one for each element, and then a link to its tail.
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
  const auto copied = [this](const Aggregate& inner) {
    return out_.object(out_.materialise(inner));
  };
  const Typed base =
      TypeSwitch(out_, list).when(kCompounds, std::identity{}).when(Tag::Window, copied).choose();
  return out_.aggregate(Tag::Window, {base, out_.integer(count)});
}

Typed Containers::range_field(const Typed& range, size_t index) {
  const auto field = [index](const Aggregate& all) { return all.fields[index]; };
  return TypeSwitch(out_, range).when(Tag::Range, field).choose();
}

Typed Containers::cons(const Typed& head, const Typed& tail) {
  const Memory::Cell first = memory_.kept(head);
  Memory::Cell link = memory_.kept(tail);
  link.tag = out_.with(Op::Add, link.tag, PELEMAY_LINK);
  return out_.object(memory_.new_object(PELEMAY_LIST, {first, link}));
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
  const auto from_cell = [&](const Memory::Cell& cell) {
    const auto as_range = memory_.on_path(Memory::Path::EnumeratedRange, [&] {
      const auto part = [&](int index) {
        return out_.integer_of_word(memory_.load_cell(memory_.address_of(cell.word), index).word);
      };
      return range(part(0), part(1), part(2));
    });
    const Value is_tuple = out_.both(out_.equals(cell.tag, PELEMAY_OBJECT),
                                     memory_.object_is(PELEMAY_TUPLE, out_.object(cell.word)));
    const auto as_list = [&] { return memory_.from_loose(cell, kCompounds); };
    return out_.choose(
        out_.with(Op::Less, cell.tag, PELEMAY_ARRAY),
        [&] { return out_.choose(is_tuple, as_range, as_list); },
        [&] { return bits_.array(cell); });
  };
  const auto enumerated = [&](const Typed& source) {
    return memory_.on_path(Memory::Path::Enumerated, [&, source] {
      return from_cell(memory_.call(pelemay_enumerate,
                                    {memory_.loose(source), memory_.plain(out_.word(visitor))}));
    });
  };
  const auto of_compound = [&](const Typed& value) {
    const Value is_list = out_.either(is(PELEMAY_IS_CELL, value), is(PELEMAY_IS_EMPTY, value));
    return out_.choose(is_list, memory_.on_path(Memory::Path::List, value), enumerated(value));
  };
  const auto itself = [this](const Aggregate& all) { return out_.aggregate(all); };
  return TypeSwitch(out_, enumerable)
      .when(kCompounds, of_compound)
      .when(Tag::Range, itself)
      .when(Tag::Window, itself)
      .when(Tag::Record, [&](const Aggregate& record) { return enumerated(itself(record))(); })
      .otherwise([this] { return out_.bail_out(BailoutReason::OddSource); });
}

Typed Containers::head(const Typed& items) {
  const auto of_object = [&](const Typed& object) {
    return memory_.from_kept(memory_.load_cell(memory_.address_of(object)));
  };
  return TypeSwitch(out_, items)
      .when(Tag::Array, [this](const Aggregate& array) { return bits_.first_element(array); })
      .when({Kind::Term}, [this](auto& term) { return memory_.part_of_cell(pelemay_head, term); })
      .when({Kind::Object}, of_object)
      .when(Tag::Range, [](const Aggregate& range) { return range.fields[0]; })
      .when(Tag::Window, [this](const Aggregate& window) { return head(window.fields[0]); })
      .choose();
}

Typed Containers::tail(const Typed& items) {
  const auto of_object = [&](const Typed& list) {
    const Memory::Cell next = memory_.load_cell(memory_.address_of(list), 1);
    const auto in_the_run = [&] {
      return out_.object(out_.with(Op::Add, out_.payload(Kind::Object, list), sizeof(PelemayCell)));
    };
    return out_.choose(out_.with(Op::Less, next.tag, PELEMAY_LINK), in_the_run, [&] {
      return memory_.from_kept({out_.with(Op::Sub, next.tag, PELEMAY_LINK), next.word}, kCompounds);
    });
  };
  const auto of_range = [&](Aggregate rest) {
    rest.fields[0] = arithmetic_.add_sub_mul(Op::Add, rest.fields[0], rest.fields[2]);
    return range(rest.fields[0], rest.fields[1], rest.fields[2]);
  };
  const auto of_window = [&](const Aggregate& old) {
    return window(tail(old.fields[0]), out_.with(Op::Sub, out_.integer_of(old.fields[1]), 1));
  };
  return TypeSwitch(out_, items)
      .when(Tag::Array, [this](auto& array) { return bits_.skip_elements(array, out_.whole(1)); })
      .when({Kind::Term}, [this](auto& term) { return memory_.part_of_cell(pelemay_tail, term); })
      .when({Kind::Object}, of_object)
      .when(Tag::Range, of_range)
      .when(Tag::Window, of_window)
      .choose();
}

Containers::ListBuilder Containers::start_list() {
  const auto [first, last] = memory_.call(pelemay_begin_list, {});
  return {first, out_.variable(first), out_.variable(last)};
}

void Containers::append(const ListBuilder& list, const Typed& element) {
  const Memory::Cell cell = memory_.kept(element);
  out_.when(out_.apply(Op::Equal, {out_.get(list.free), out_.get(list.last)}), [&] {
    const auto [free, last] = memory_.call_on_words(pelemay_grow_list, {out_.get(list.last)});
    out_.set(list.free, free);
    out_.set(list.last, last);
  });
  const Value free = out_.get(list.free);
  memory_.store_cell(free, 0, cell);
  out_.set(list.free, out_.with(Op::Add, free, sizeof(PelemayCell)));
}

Typed Containers::end_list(const ListBuilder& list, const Typed& tail) {
  const std::vector cells = {memory_.plain(list.first), memory_.plain(out_.get(list.free)),
                             memory_.loose(tail)};
  const Memory::Cell cell = memory_.call(pelemay_end_list, cells);
  return tail.kinds.has(Kind::Term) ? memory_.from_loose(cell, kCompounds) : out_.object(cell.word);
}

}  // namespace pelemay
