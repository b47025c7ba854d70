#include "compiler/specialise/bitstrings.hpp"

#include "compiler/specialise/type_switch.hpp"

namespace pelemay {

using ir::Format;
using ir::Op;
using ir::Type;
using ir::Value;
using Tag = Layout::Tag;

Bitstrings::Bitstrings(TypedBuilder& out, Memory& memory, const VmFacts& vm)
    : out_(out), memory_(memory), vm_(vm) {
  memory.materialise_bits = [this](const Aggregate& aggregate) { return materialise(aggregate); };
}

// The store is held as an object, so that what it is in is not released; the rest as atoms, whose
// payload is a plain word.
Typed Bitstrings::aggregate(Tag tag, std::vector<int> keys, const Span& span) {
  std::vector<Typed> fields = {memory_.object(span.store)};
  for (const Value word : {span.from, span.to}) fields.push_back(out_.only(Kind::Atom, word));
  if (tag == Tag::Writer) fields.push_back(out_.only(Kind::Atom, span.limit));
  if (tag != Tag::Bits && keys.empty()) fields.push_back(out_.only(Kind::Atom, span.type));
  const size_t size = fields.size();
  return out_.aggregate({tag, size, std::move(keys)}, std::move(fields));
}

Bitstrings::Span Bitstrings::span_of(const Aggregate& aggregate) {
  const auto word = [&](size_t index) {
    return out_.payload(Kind::Atom, aggregate.fields[std::min(index, aggregate.fields.size() - 1)]);
  };
  return {out_.payload(Kind::Object, aggregate.fields[0]), word(1), word(2), word(3), word(4)};
}

Bitstrings::Span Bitstrings::span_of_object(Value object) {
  const Value address = memory_.address_of(object);
  const Memory::Cell ends = memory_.load_cell(address);
  return {memory_.load(address, 2), ends.tag, ends.word};
}

int Bitstrings::packed_size(const Aggregate& packed) {
  int size = 0;
  for (const int code : packed.layout.keys) size += Format::of_code(code).size;
  return size;
}

Value Bitstrings::has_tag(Tag tag, const Typed& value) {
  Value holds = out_.truth(false);
  size_t count = 0;
  for (const Aggregate& each : value.aggregates) {
    if (each.layout.tag != tag) continue;
    holds = out_.either(holds, each.test);
    ++count;
  }
  return count > 0 && count == shape_of(value).alternatives() ? out_.truth(true) : holds;
}

Value Bitstrings::is(PelemayClass what, const Typed& value) {
  Typed own = value;
  own.kinds = value.kinds & KindSet{Kind::Object, Kind::Aggregate};
  const Value is_object = out_.both(out_.is({Kind::Object}, value),
                                    memory_.masked_equals(out_.payload(Kind::Object, value),
                                                          PELEMAY_OBJECT_TAG_MASK, PELEMAY_BITS));
  const Value is_bits =
      out_.either(is_object, out_.either(has_tag(Tag::Bits, value), has_tag(Tag::Packed, value)));
  if (what == PELEMAY_IS_BITSTRING) return is_bits;
  return memory_.and_then(is_bits, [&] {
    return out_.apply(Op::IsAligned, {to_word(out_.payload(Kind::Integer, bit_size(own)))});
  });
}

Typed Bitstrings::view(const Typed& bitstring) {
  const auto of_object = [this](Value object) {
    return aggregate(Tag::Bits, {}, span_of_object(object));
  };
  return TypeSwitch(out_, bitstring)
      .when(Tag::Bits,
            [&](const Aggregate& bits) { return out_.aggregate(bits.layout, bits.fields); })
      .when(Tag::Packed, [&](const Aggregate& packed) { return of_object(materialise(packed)); })
      .when(Kind::Object, [&] { return of_object(out_.payload(Kind::Object, bitstring)); })
      .when(Kind::Term,
            [&] {
              return of_object(
                  memory_.call(pelemay_open_bits, {memory_.of_term(memory_.bits_of(bitstring))})
                      .word);
            })
      .choose();
}

Typed Bitstrings::bit_size(const Typed& bitstring) {
  const auto of_word = [this](Value size) { return number_of(size, {60}); };
  const auto of_packed = [&](const Aggregate& packed) {
    return out_.only(Kind::Integer, out_.constant(Type::Int, packed_size(packed)));
  };
  return TypeSwitch(out_, bitstring)
      .when(Tag::Bits, [&](const Aggregate& bits) { return of_word(size_of(span_of(bits))); })
      .when(Tag::Packed, of_packed)
      .when(Kind::Object,
            [&] { return of_word(size_of(span_of_object(out_.payload(Kind::Object, bitstring)))); })
      .when(
          Kind::Term,
          [&] {
            return of_word(
                memory_.call(pelemay_bit_size, {memory_.of_term(memory_.bits_of(bitstring))}).word);
          })
      .choose();
}

Typed Bitstrings::with_view(const Typed& view, const std::function<Typed(Span)>& then) {
  return TypeSwitch(out_, view)
      .when(Tag::Bits, [&](const Aggregate& bits) { return then(span_of(bits)); })
      .choose();
}

Value Bitstrings::to_word(Value count) { return out_.make(Op::Convert, Type::I64, {count}); }

Value Bitstrings::has_room(Value from, Value to, Value count) {
  const auto known = out_.constant_of(count);
  if (known && *known < INT32_MAX) return out_.apply(Op::HasRoom, {from, to}, *known);
  return out_.apply(Op::LessEqual, {count, out_.apply(Op::Sub, {to, from})});
}

Value Bitstrings::has_bits(const Typed& view, Value count) {
  return out_.payload(Kind::Boolean, with_view(view, [&](Span span) {
                        return memory_.boolean(has_room(span.from, span.to, to_word(count)));
                      }));
}

Typed Bitstrings::skip(const Typed& view, Value count) {
  return with_view(view, [&](Span span) {
    span.from = memory_.offset(span.from, to_word(count));
    return aggregate(Tag::Bits, {}, span);
  });
}

Typed Bitstrings::take(const Typed& view, Value count) {
  return with_view(view, [&](Span span) {
    span.to = memory_.offset(span.from, to_word(count));
    return aggregate(Tag::Bits, {}, span);
  });
}

Value Bitstrings::by_alignment(Value place, const std::function<Value()>& aligned,
                               const std::function<Value()>& unaligned) {
  const auto on = [this](Memory::Path which, const std::function<Value()>& make) {
    return [=, this] { return memory_.path(which, [&] { return out_.only(Kind::Atom, make()); }); };
  };
  return out_.payload(Kind::Atom, out_.choose(out_.apply(Op::IsAligned, {place}),
                                              on(Memory::Path::Aligned, aligned),
                                              on(Memory::Path::Unaligned, unaligned)));
}

Value Bitstrings::load(Value place, Format format) {
  format.real = false;
  return out_.make(Op::LoadBytes, Type::I64, {place, memory_.word(0)}, format.code());
}

// Its bits are in its first whole bytes and its last byte, which may be among those.
Value Bitstrings::load_anywhere(Value place, Format format) {
  format.real = false;
  const auto word = [this](Wide value) { return memory_.word(value); };
  if (format.size > 56 || (format.little && format.size > 8))
    return memory_
        .call(pelemay_read_bits, {memory_.plain(place), memory_.plain(word(format.code()))})
        .word;

  const int whole = (format.size + 7) / 8 * 8;
  const auto byte_of = [&](Value at) { return out_.apply(Op::And, {at, word(~7)}); };
  const Value both =
      out_.apply(Op::Or, {out_.apply(Op::Shl, {load(byte_of(place), {whole}), word(8)}),
                          load(byte_of(memory_.offset(place, word(format.size - 1))), {8})});
  const Value before = memory_.offset(out_.apply(Op::And, {place, word(7)}), word(56 - whole));
  const Value value =
      out_.apply(Op::Shr, {out_.apply(Op::Shl, {both, before}), word(64 - format.size)});
  return format.is_signed ? value : out_.apply(Op::And, {value, word(format.highest())});
}

// What a float that is not finite does to a match depends on the release and on the code around it.
Typed Bitstrings::number_of(Value word, Format format) {
  if (!format.real)
    return out_.only(Kind::Integer, out_.make(Op::Convert, Type::Int, {word}, format.code()));
  const Value real = out_.make(Op::FloatOfBits, Type::F64, {word}, format.size);
  out_.assume(out_.apply(Op::IsFinite, {real}));
  return out_.only(Kind::Float, real);
}

Typed Bitstrings::read(const Typed& view, Value count, Format format) {
  return with_view(view, [&](Span span) {
    const auto known = out_.constant_of(count);
    if (!known || *known == 0 || *known > 64) {
      out_.assume(out_.both(out_.truth(!format.real),
                            out_.apply(Op::LessEqual, {count, out_.constant(Type::Int, 64)})));
      const Value code =
          memory_.indexed(memory_.word(format.code()), to_word(count), PELEMAY_FORMAT_SHIFT);
      return memory_.wide_integer(
          memory_.call(pelemay_read_bits, {memory_.plain(span.from), memory_.plain(code)}));
    }
    format.size = static_cast<int>(*known);
    const auto anywhere = [&] { return load_anywhere(span.from, format); };
    return number_of(format.size % 8 == 0
                         ? by_alignment(
                               span.from, [&] { return load(span.from, format); }, anywhere)
                         : anywhere(),
                     format);
  });
}

Typed Bitstrings::array(const Memory::Cell& cell) {
  Span span = span_of_object(cell.word);
  span.type = out_.apply(Op::Sub, {cell.tag, memory_.word(PELEMAY_ARRAY)});
  return memory_.array_path(span.type, [&](std::optional<int> type) {
    return aggregate(Tag::Array, type ? std::vector{*type} : std::vector<int>{}, span);
  });
}

Typed Bitstrings::bytes(const Typed& view) {
  return with_view(view, [&](Span span) {
    out_.assume(out_.apply(Op::IsAligned, {span.from}));
    return aggregate(Tag::Array, {PELEMAY_UNSIGNED_ELEMENT}, span);
  });
}

Value Bitstrings::element_size(const Layout& layout, const Span& span) {
  if (!layout.keys.empty()) return memory_.word(Format::of_element(layout.keys[0]).size);
  return out_.apply(
      Op::Shl,
      {memory_.word(8), out_.apply(Op::And, {span.type, memory_.word(PELEMAY_ELEMENT_SIZE_MASK)})});
}

Typed Bitstrings::array_size(const Aggregate& array) {
  const Span span = span_of(array);
  return number_of(out_.apply(Op::Quot, {size_of(span), element_size(array.layout, span)}), {60});
}

Value Bitstrings::has_element(const Aggregate& array) {
  const Span span = span_of(array);
  return has_room(span.from, span.to, element_size(array.layout, span));
}

Typed Bitstrings::first_element(const Aggregate& array) {
  const Span span = span_of(array);
  if (!array.layout.keys.empty()) {
    const Format format = Format::of_element(array.layout.keys[0]);
    return number_of(load(span.from, format), format);
  }
  // With no paths of its own, so that a specialised kernel need not have seen each sort of number.
  const Memory::Cell cell =
      memory_.call(pelemay_read_element, {memory_.plain(span.from), memory_.plain(span.type)});
  return out_.choose(
      memory_.equals(cell.tag, PELEMAY_FLOAT),
      [&] { return out_.only(Kind::Float, out_.make(Op::Bitcast, Type::F64, {cell.word})); },
      [&] {
        return out_.choose(
            memory_.equals(cell.tag, PELEMAY_INTEGER), [&] { return memory_.integer(cell.word); },
            [&] { return memory_.wide_integer(memory_.load_cell(memory_.address_of(cell.word))); });
      });
}

Typed Bitstrings::skip_elements(const Aggregate& array, Value count) {
  Span span = span_of(array);
  span.from = memory_.offset(
      span.from, out_.apply(Op::Mul, {to_word(count), element_size(array.layout, span)}));
  return aggregate(Tag::Array, array.layout.keys, span);
}

}  // namespace pelemay
