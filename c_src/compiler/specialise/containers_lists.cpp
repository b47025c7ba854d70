// Lists, windows and ranges.

#include "compiler/specialise/containers.hpp"
#include "compiler/specialise/type_switch.hpp"

namespace pelemay {

using ir::Op;
using ir::Type;
using ir::Value;
using Tag = Layout::Tag;

Typed Containers::only_integer(const Typed& value) {
  return out_.only(Kind::Integer, out_.payload(Kind::Integer, value));
}

Typed Containers::range(const Typed& first, const Typed& last, const Typed& step) {
  return out_.aggregate({Tag::Range, 3, {}},
                        {only_integer(first), only_integer(last), only_integer(step)});
}

Typed Containers::window(const Typed& list, const Typed& count) {
  return out_.aggregate({Tag::Window, 2, {}},
                        {memory_.materialise_list(list), only_integer(count)});
}

Typed Containers::range_field(const Typed& range, size_t index) {
  return TypeSwitch(out_, range)
      .when(Tag::Range, [index](const Aggregate& aggregate) { return aggregate.fields[index]; })
      .choose();
}

Typed Containers::empty_list() { return memory_.object(memory_.word(PELEMAY_EMPTY)); }

Typed Containers::cons(const Typed& head, const Typed& tail) {
  const Memory::Cell first = memory_.kept(head);
  Memory::Cell link = memory_.kept(tail);
  link.tag = out_.apply(Op::Add, {link.tag, memory_.word(PELEMAY_LINK)});
  return out_.only(Kind::Object, memory_.new_object(PELEMAY_LIST, {first, link}));
}

Value Containers::is_range(const Typed& value) {
  const bool may_be = !value.aggregates.empty() && value.aggregates[0].layout.tag == Tag::Range;
  return may_be ? value.aggregates[0].test : out_.truth(false);
}

Value Containers::has_next(const Typed& items) {
  const auto of_array = [this](const Aggregate& array) {
    return memory_.boolean(bits_.has_element(array));
  };
  return out_.payload(Kind::Boolean,
                      TypeSwitch(out_, items).when(Tag::Array, of_array).otherwise([&] {
                        return memory_.boolean(has_next_cell_or_step(items));
                      }));
}

Value Containers::has_next_cell_or_step(const Typed& items) {
  const Value in_range = memory_.and_then(is_range(items), [&] {
    const auto part = [&](size_t index) {
      return out_.payload(Kind::Integer, range_field(items, index));
    };
    // Flipping every bit turns the order round, for one step in each iteration of a loop.
    const Value zero = out_.constant(Type::Int, 0);
    const Value flips =
        out_.select(out_.apply(Op::Less, {part(2), zero}), out_.constant(Type::Int, -1), zero);
    return out_.apply(Op::LessEqual, {out_.apply(Op::Xor, {part(0), flips}),
                                      out_.apply(Op::Xor, {part(1), flips})});
  });
  return out_.either(is(PELEMAY_IS_CELL, items), in_range);
}

Typed Containers::items(const Typed& enumerable, int visitor) {
  const auto by_runtime_call = [&](const Typed& source) {
    return memory_.path(Memory::Path::Enumerated, [&] {
      const Memory::Cell cell = memory_.call(
          pelemay_enumerate, {memory_.loose(source), memory_.plain(memory_.word(visitor))});
      const auto as_range = [&] {
        const auto part = [&](int index) {
          return memory_.integer(memory_.load_cell(memory_.address_of(cell.word), index).word);
        };
        return range(part(0), part(1), part(2));
      };
      const Value is_tuple =
          out_.both(memory_.equals(cell.tag, PELEMAY_OBJECT),
                    memory_.masked_equals(cell.word, PELEMAY_OBJECT_TAG_MASK, PELEMAY_TUPLE));
      const auto as_others = [&] {
        return out_.choose(
            is_tuple, [&] { return memory_.path(Memory::Path::EnumeratedRange, as_range); },
            [&] { return memory_.from_loose(cell, kCompounds); });
      };
      return out_.choose(out_.apply(Op::Less, {cell.tag, memory_.word(PELEMAY_ARRAY)}), as_others,
                         [&] { return bits_.array(cell); });
    });
  };
  const auto of_kind = [&](Kind kind) {
    return [&, kind] {
      const Typed value = out_.only(kind, out_.payload(kind, enumerable));
      const Value is_list = out_.either(is(PELEMAY_IS_CELL, value), is(PELEMAY_IS_EMPTY, value));
      return out_.choose(
          is_list, [&] { return memory_.path(Memory::Path::List, [&] { return Typed(value); }); },
          [&] { return by_runtime_call(value); });
    };
  };
  const auto itself = [this](const Aggregate& aggregate) {
    return out_.aggregate(aggregate.layout, aggregate.fields);
  };
  return TypeSwitch(out_, enumerable)
      .when(Kind::Term, of_kind(Kind::Term))
      .when(Kind::Object, of_kind(Kind::Object))
      .when(Tag::Range, itself)
      .when(Tag::Window, itself)
      .when(Tag::Record, [&](const Aggregate& record) { return by_runtime_call(itself(record)); })
      .otherwise([this] { return out_.bail_out(); });
}

Typed Containers::head(const Typed& items) {
  return TypeSwitch(out_, items)
      .when(Tag::Array, [this](const Aggregate& array) { return bits_.first_element(array); })
      .when(Kind::Term, [&] { return memory_.term_head(memory_.bits_of(items)); })
      .when(Kind::Object,
            [&] {
              return memory_.from_kept(
                  memory_.load_cell(memory_.address_of(out_.payload(Kind::Object, items))));
            })
      .when(Tag::Range, [](const Aggregate& range) { return range.fields[0]; })
      .when(Tag::Window, [this](const Aggregate& window) { return head(window.fields[0]); })
      .choose();
}

Typed Containers::tail(const Typed& items) {
  const auto of_object = [&] {
    const Value object = out_.payload(Kind::Object, items);
    const Memory::Cell next = memory_.load_cell(memory_.address_of(object), 1);
    const auto by_link = [&] {
      return memory_.from_kept(
          {out_.apply(Op::Sub, {next.tag, memory_.word(PELEMAY_LINK)}), next.word}, kCompounds);
    };
    return out_.choose(
        out_.apply(Op::Less, {next.tag, memory_.word(PELEMAY_LINK)}),
        [&] {
          return out_.only(Kind::Object, memory_.offset(object, memory_.word(sizeof(PelemayCell))));
        },
        by_link);
  };
  const auto of_range = [&](const Aggregate& old) {
    return range(arithmetic_.add_sub_mul(Op::Add, old.fields[0], old.fields[2]), old.fields[1],
                 old.fields[2]);
  };
  const auto of_window = [&](const Aggregate& old) {
    const Value fewer = out_.apply(
        Op::Sub, {out_.payload(Kind::Integer, old.fields[1]), out_.constant(Type::Int, 1)});
    return window(tail(old.fields[0]), out_.only(Kind::Integer, fewer));
  };
  return TypeSwitch(out_, items)
      .when(Tag::Array,
            [this](const Aggregate& array) {
              return bits_.skip_elements(array, out_.constant(Type::Int, 1));
            })
      .when(Kind::Term, [&] { return memory_.term_tail(memory_.bits_of(items)); })
      .when(Kind::Object, of_object)
      .when(Tag::Range, of_range)
      .when(Tag::Window, of_window)
      .choose();
}

Typed Containers::skip_elements(const Typed& array, Value count) {
  return TypeSwitch(out_, array)
      .when(Tag::Array, [&](const Aggregate& own) { return bits_.skip_elements(own, count); })
      .choose();
}

Containers::ListBuilder Containers::start_list() {
  const auto [first, last] = memory_.call(pelemay_begin_list, {});
  return {first, out_.variable(first), out_.variable(last)};
}

void Containers::append(const ListBuilder& list, const Typed& element) {
  const Memory::Cell cell = memory_.kept(element);
  out_.when(out_.apply(Op::Equal, {out_.get(list.free), out_.get(list.last)}), [&] {
    const auto [free, last] = memory_.call(pelemay_grow_list, {memory_.plain(out_.get(list.last))});
    out_.set(list.free, free);
    out_.set(list.last, last);
  });
  const Value free = out_.get(list.free);
  memory_.store_cell(free, 0, cell);
  out_.set(list.free, memory_.offset(free, memory_.word(sizeof(PelemayCell))));
}

Typed Containers::end_list(const ListBuilder& list, const Typed& tail) {
  const std::vector cells = {memory_.plain(list.first), memory_.plain(out_.get(list.free)),
                             memory_.loose(tail)};
  const Memory::Cell list_cell = memory_.call(pelemay_end_list, cells);
  return tail.kinds.has(Kind::Term) ? memory_.from_loose(list_cell, kCompounds)
                                    : memory_.object(list_cell.word);
}

}  // namespace pelemay
