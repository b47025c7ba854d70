// This file builds the code that reads bitstrings and arrays.
#include "compiler/specialise/bitstrings.hpp"

#include "compiler/specialise/type_switch.hpp"

namespace pelemay {

using namespace ir;
using Tag = Layout::Tag;

// Any count of bits or elements fits this format, which gives range analysis a bound.
constexpr Format kSize = {60};

Bitstrings::Bitstrings(TypedBuilder& out, Memory& memory, const VmFacts& vm)
    : out_(out), memory_(memory), vm_(vm) {
  memory.materialise_bits = [this](const Aggregate& bits) { return materialise(bits); };
}

Typed Bitstrings::aggregate(Tag tag, std::vector<int> keys, const Span& span) {
  std::vector fields = {out_.term(span.owner), out_.raw(span.store), out_.raw(span.from),
                        out_.raw(span.to)};
  if (tag == Tag::Writer) fields.push_back(out_.raw(span.limit));
  if (tag != Tag::Bits && keys.empty()) fields.push_back(out_.raw(span.type));
  return out_.aggregate(tag, std::move(fields), std::move(keys));
}

// The type is the last field, wherever that is.
Bitstrings::Span Bitstrings::span_of(const Aggregate& aggregate) {
  const auto word = [&](size_t index) {
    return out_.payload(Kind::Atom, aggregate.fields[std::min(index, aggregate.fields.size() - 1)]);
  };
  return {
      out_.payload(Kind::Term, aggregate.fields[0]), word(1), word(2), word(3), word(4), word(5)};
}

Bitstrings::Span Bitstrings::span_of(const Memory::Pair& opened) {
  return {.owner = opened.first,
          .store = memory_.result(0),
          .from = memory_.result(1),
          .to = memory_.result(2),
          .type = out_.with(Op::Sub, opened.second, PELEMAY_ARRAY)};
}

int Bitstrings::packed_size(const Aggregate& packed) {
  int size = 0;
  for (const int code : packed.layout.keys) size += Format::of_code(code).size;
  return size;
}

Value Bitstrings::is(PelemayClass what, const Typed& value) {
  const Value is_bits =
      out_.either(out_.has_tag(Tag::Bits, value), out_.has_tag(Tag::Packed, value));
  if (what == PELEMAY_IS_BITSTRING) return is_bits;
  return out_.and_then(is_bits, [&] {
    const Typed size = bit_size(value.narrowed({Kind::Aggregate}));
    return out_.apply(Op::IsAligned, {out_.to_word(out_.integer_of(size))});
  });
}

Typed Bitstrings::view(const Typed& bitstring) {
  const auto of = [this](const Span& span) { return aggregate(Tag::Bits, {}, span); };
  const auto of_term = [&](const Typed& term) {
    return of(span_of(memory_.call_for_term(pelemay_open_bits, {out_.payload(Kind::Term, term)})));
  };
  return TypeSwitch(out_, bitstring)
      .when(Tag::Bits, [&](const Aggregate& bits) { return out_.aggregate(bits); })
      .when(Tag::Packed, [&](const Aggregate& packed) { return of(spill(packed)); })
      .when({Kind::Term}, of_term)
      .choose();
}

Typed Bitstrings::bit_size(const Typed& bitstring) {
  const auto of_term = [&](const Typed& term) {
    return number_of(memory_.call(pelemay_bit_size, {out_.payload(Kind::Term, term)}).first, kSize);
  };
  return TypeSwitch(out_, bitstring)
      .when(Tag::Bits, [&](auto& bits) { return number_of(size_of(span_of(bits)), kSize); })
      .when(Tag::Packed,
            [&](auto& packed) { return out_.integer(out_.whole(packed_size(packed))); })
      .when({Kind::Term}, of_term)
      .choose();
}

Typed Bitstrings::with_view(const Typed& view, const std::function<Typed(Span)>& then) {
  const auto of_bits = [&](const Aggregate& bits) { return then(span_of(bits)); };
  return TypeSwitch(out_, view).when(Tag::Bits, of_bits).choose();
}

Value Bitstrings::fits(Value from, Value to, Value count) {
  const auto known = out_.constant_of(count);
  if (known && *known < INT32_MAX) return out_.apply(Op::HasRoom, {from, to}, *known);
  return out_.at_most(count, out_.apply(Op::Sub, {to, from}));
}

Typed Bitstrings::has_bits(const Typed& view, Value count) {
  return with_view(view,
                   [&](Span s) { return out_.boolean(fits(s.from, s.to, out_.to_word(count))); });
}

Typed Bitstrings::slice(Op op, const Typed& view, Value count) {
  return with_view(view, [&](Span span) {
    (op == Op::SkipBits ? span.from : span.to) = out_.plus(span.from, out_.to_word(count));
    return aggregate(Tag::Bits, {}, span);
  });
}

Value Bitstrings::sized_format(Format format, Value count) {
  out_.check(out_.with(Op::LessEqual, count, 64), BailoutReason::WideSegment);
  return memory_.indexed(out_.word(format.code()), out_.to_word(count), PELEMAY_FORMAT_SHIFT);
}

Value Bitstrings::load(Value at, Format format) {
  format.real = false;
  return out_.make(Op::LoadBytes, Type::I64, {at, out_.word(0)}, format.code());
}

// The number's bits are in its first whole bytes and in its last byte, which may be one of those.
Value Bitstrings::load_anywhere(Value at, Format format) {
  format.real = false;
  if (format.size > 56 || (format.little && format.size > 8))
    return memory_.call(pelemay_read_bits, {at, out_.word(format.code())}).first;

  const int whole = (format.size + 7) / 8 * 8;
  const Value first = out_.with(Op::Shl, load(out_.with(Op::And, at, ~7), {whole}), 8);
  const Value last = load(out_.with(Op::And, out_.with(Op::Add, at, format.size - 1), ~7), {8});
  const Value both = out_.apply(Op::Or, {first, last});
  const Value before = out_.with(Op::Add, out_.with(Op::And, at, 7), 56 - whole);
  const Value value = out_.with(Op::Shr, out_.apply(Op::Shl, {both, before}), 64 - format.size);
  return format.is_signed ? value : out_.with(Op::And, value, format.highest());
}

// What a float that is not finite does to a match depends on the release and on the code around it.
Typed Bitstrings::number_of(Value word, Format format) {
  if (!format.real) return out_.integer_of_word(word, format.code());
  const Value real = out_.make(Op::FloatOfBits, Type::F64, {word}, format.size);
  out_.check(out_.apply(Op::IsFinite, {real}), BailoutReason::NonFiniteFloat);
  return out_.only(Kind::Float, real);
}

// Lowering has refused any float whose size is not a constant.
Typed Bitstrings::read(const Typed& view, Value count, Format format) {
  return with_view(view, [&](Span span) {
    const auto known = out_.constant_of(count);
    const auto from = [&] { return anchored(span.from, span); };
    if (!known || *known == 0 || *known > 64) {
      const Value code = sized_format(format, count);
      const auto [low, high] = memory_.call(pelemay_read_bits, {from(), code});
      return memory_.wide_integer(high, low);
    }
    format.size = static_cast<int>(*known);
    if (format.size % 8 != 0) return number_of(load_anywhere(from(), format), format);
    const auto aligned = [&] { return out_.raw(load(from(), format)); };
    const auto unaligned = [&] { return out_.raw(load_anywhere(from(), format)); };
    const Typed word = out_.choose(out_.apply(Op::IsAligned, {span.from}),
                                   memory_.on_path(Memory::Path::Aligned, aligned),
                                   memory_.on_path(Memory::Path::Unaligned, unaligned));
    return number_of(out_.payload(Kind::Atom, word), format);
  });
}

Typed Bitstrings::array(const Memory::Pair& opened) {
  const Span span = span_of(opened);
  return memory_.array_path(span.type,
                            [&](const auto& keys) { return aggregate(Tag::Array, keys, span); });
}

Typed Bitstrings::bytes(const Typed& view) {
  return with_view(view, [&](Span span) {
    out_.check(out_.apply(Op::IsAligned, {span.from}), BailoutReason::UnalignedBytes);
    return aggregate(Tag::Array, {PELEMAY_UNSIGNED_ELEMENT}, span);
  });
}

Value Bitstrings::element_size(const Aggregate& array) {
  if (!array.layout.keys.empty()) return out_.word(Format::of_element(array.layout.keys[0]).size);
  const Value shift = out_.with(Op::And, span_of(array).type, PELEMAY_ELEMENT_SIZE_MASK);
  return out_.apply(Op::Shl, {out_.word(8), shift});
}

Typed Bitstrings::array_size(const Aggregate& array) {
  return number_of(out_.apply(Op::Quot, {size_of(span_of(array)), element_size(array)}), kSize);
}

Value Bitstrings::has_element(const Aggregate& array) {
  return fits(span_of(array).from, span_of(array).to, element_size(array));
}

Typed Bitstrings::first_element(const Aggregate& array) {
  const Span span = span_of(array);
  if (!array.layout.keys.empty()) {
    const Format format = Format::of_element(array.layout.keys[0]);
    return number_of(load(anchored(span.from, span), format), format);
  }
  // This has no paths, so that a specialised kernel need not have seen each kind of number.
  const Memory::Pair words =
      memory_.call(pelemay_read_element, {anchored(span.from, span), span.type});
  return out_.choose(
      out_.with(Op::Less, span.type, PELEMAY_FLOAT_ELEMENT),
      [&] { return memory_.wide_integer(words.second, words.first); },
      [&] { return out_.float_of_bits(words.first); });
}

Typed Bitstrings::skip_elements(const Aggregate& array, Value count) {
  Span span = span_of(array);
  span.from = out_.plus(span.from, out_.apply(Op::Mul, {out_.to_word(count), element_size(array)}));
  return aggregate(Tag::Array, array.layout.keys, span);
}

}  // namespace pelemay
