// This file builds the code that makes bitstrings and arrays, and appends to them in place.
#include <cstddef>

#include "compiler/specialise/bitstrings.hpp"
#include "compiler/specialise/type_switch.hpp"

namespace pelemay {

using namespace ir;
using Tag = Layout::Tag;

constexpr int kUsed = offsetof(PelemayStore, used) / sizeof(int64_t);
constexpr int kLimit = offsetof(PelemayStore, limit) / sizeof(int64_t);

// Releases of OTP differ on an integer that a double does not hold, and on a float that is too
// large.
Value Bitstrings::word_of(const Typed& number, Format format) {
  const Value is_integer = out_.is({Kind::Integer}, number);
  const Value integer = out_.integer_of(number);
  out_.raise_unless(format.real ? out_.is(kNumbers, number) : is_integer);
  if (!format.real) return out_.make(Op::Wrap, Type::I64, {integer});

  const auto require = [this](Value holds) { out_.check(holds, BailoutReason::OddFloatSegment); };
  const auto converted = [&] {
    require(out_.with(Op::LessEqual, out_.apply(Op::Abs, {integer}), power_of_two(53)));
    return out_.make(Op::Convert, Type::F64, {integer});
  };
  Value real = out_.choose_value(is_integer, converted, out_.payload(Kind::Float, number));
  if (format.size == 16 && !vm_.halves_round_once) {
    require(out_.truth(vm_.halves_round_twice));
    const Value single = out_.make(Op::BitsOfFloat, Type::I64, {real}, 32);
    real = out_.make(Op::FloatOfBits, Type::F64, {single}, 32);
  }
  if (format.size < 64) require(out_.apply(Op::IsFinite, {real}, format.size));
  return out_.make(Op::BitsOfFloat, Type::I64, {real}, format.size);
}

// A segment truncates an integer that does not fit, whereas an array raises.
Value Bitstrings::element_word(const Typed& number, Format format) {
  if (!format.real) {
    out_.raise_unless(out_.between(out_.whole(format.lowest()), out_.integer_of(number),
                                   out_.whole(format.highest())));
  }
  return word_of(number, format);
}

Typed Bitstrings::pack(const std::vector<std::pair<Typed, Format>>& numbers) {
  std::vector<Typed> words;
  std::vector<int> keys;
  for (const auto& [number, format] : numbers) {
    words.push_back(out_.raw(word_of(number, format)));
    keys.push_back(Format{format.size, false, format.little && format.size > 8}.code());
  }
  return out_.aggregate(Tag::Packed, words, keys);
}

// This may overwrite the 8 bytes from the number's first, because nothing is there yet.
void Bitstrings::store_anywhere(Value at, Format format, Value word) {
  if (format.size > 56 || format.little) {
    memory_.call(pelemay_write_bits, {at, out_.word(format.code()), word});
    return;
  }
  const Value byte = out_.with(Op::And, at, ~7);
  const Value skipped = out_.with(Op::And, at, 7);
  const Value kept =
      out_.apply(Op::And, {load(byte, {8}), out_.apply(Op::Shr, {out_.word(0xFF00), skipped})});
  const Value added =
      out_.apply(Op::Shl, {out_.with(Op::And, word, format.highest()),
                           out_.apply(Op::Sub, {out_.word(64 - format.size), skipped})});
  const Value both = out_.apply(Op::Or, {out_.with(Op::Shl, kept, 56), added});
  out_.effect(Op::StoreBytes, {byte, out_.word(0), both}, Format{64}.code());
}

// This has no paths, because a value may be materialised at an instruction that notes none.
void Bitstrings::store(Value at, const Aggregate& packed) {
  const auto store_all = [&](bool aligned) {
    int offset = 0;
    for (size_t i = 0; i < packed.fields.size(); ++i) {
      const Format format = Format::of_code(packed.layout.keys[i]);
      const Value word = out_.payload(Kind::Atom, packed.fields[i]);
      if (aligned && (offset | format.size) % 8 == 0) {
        out_.effect(Op::StoreBytes, {at, out_.word(offset / 8), word}, format.code());
      } else if (format.size > 0) {
        store_anywhere(out_.with(Op::Add, at, offset), format, word);
      }
      offset += format.size;
    }
    return Values{};
  };
  out_.branch(
      packed_size(packed) % 8 == 0 ? out_.apply(Op::IsAligned, {at}) : out_.truth(false),
      [&] { return store_all(true); }, [&] { return store_all(false); });
}

// `spill` puts a packed bitstring in memory.
Bitstrings::Span Bitstrings::spill(const Aggregate& packed) {
  const Span span =
      span_of(memory_.call_for_term(pelemay_new_bits, {out_.word(packed_size(packed))}));
  store(span.from, packed);
  return span;
}

Value Bitstrings::materialise(const Aggregate& bits) {
  const Span span = bits.layout.tag == Tag::Bits ? span_of(bits) : spill(bits);
  out_.check(out_.negated(out_.equals(span.store, 0)), BailoutReason::FailedGuard);
  return memory_.call_for_term(pelemay_bits_term, {span.owner, span.store, span.from, span.to})
      .first;
}

// `claim` takes the right to append in place, if these bits end where their store does.
Typed Bitstrings::claim(std::vector<int> keys, Span span) {
  const Value store = anchored(span.store, span);
  const auto take = [&] {
    out_.effect(Op::Store, {store, out_.word(-1)}, kUsed);
    return memory_.load(store, kLimit);
  };
  const Value is_at_end = out_.equal(memory_.load(store, kUsed), span.to);
  span.limit = out_.choose_value(is_at_end, take, out_.word(0));
  return aggregate(Tag::Writer, std::move(keys), span);
}

Typed Bitstrings::writer(const Typed& target) {
  const auto of_packed = [&](const Aggregate& packed) {
    const Value nothing = out_.word(0);
    Typed empty = aggregate(Tag::Writer, {kPlainBits},
                            {memory_.empty_list(), nothing, nothing, nothing, nothing});
    if (packed.fields.empty()) return empty;
    return write_bitstring(empty.aggregates[0], out_.aggregate(packed));
  };
  const auto of_term = [&](const Typed& value) {
    const Memory::Pair opened = memory_.call_for_term(pelemay_open_target, {memory_.stored(value)});
    const Span span = span_of(opened);
    const auto of_type = [&](std::vector<int> keys) { return claim(std::move(keys), span); };
    const auto of_bits =
        memory_.on_path(Memory::Path::BitsTarget, [&] { return of_type({kPlainBits}); });
    return out_.choose(out_.equals(opened.second, PELEMAY_BITS), of_bits,
                       [&] { return memory_.array_path(span.type, of_type); });
  };
  const auto of_map = [&](const Aggregate& map) { return of_term(out_.aggregate(map)); };
  return TypeSwitch(out_, target)
      .when(Tag::Bits, [&](const Aggregate& bits) { return claim({kPlainBits}, span_of(bits)); })
      .when(Tag::Packed, of_packed)
      .when({Kind::Term}, of_term)
      .when(Tag::Record, of_map)
      .otherwise([this] { return out_.bail_out(BailoutReason::OddTarget); });
}

Typed Bitstrings::append(const Aggregate& writer, Value count,
                         const std::function<void(const Span&)>& fill) {
  const Span span = span_of(writer);
  const auto as_it_is = [&] {
    return Values{span.owner, span.store, span.from, span.to, span.limit};
  };
  const auto grown = [&] {
    const Span larger =
        span_of(memory_.call_for_term(pelemay_grow_bits, {span.owner, span.from, span.to, count}));
    return Values{larger.owner, larger.store, larger.from, larger.to,
                  memory_.load(larger.store, kLimit)};
  };
  const Values parts = out_.branch(fits(span.to, span.limit, count), as_it_is, grown);
  Span now = {parts[0], parts[1], parts[2], parts[3], parts[4], span.type};
  fill(now);
  now.to = out_.plus(now.to, count);
  return aggregate(Tag::Writer, writer.layout.keys, now);
}

Typed Bitstrings::write_bitstring(const Aggregate& writer, const Typed& value) {
  const auto of_packed = [&](const Aggregate& packed) {
    return append(writer, out_.word(packed_size(packed)),
                  [&](const Span& end) { store(anchored(end.to, end), packed); });
  };
  const auto of_others = [&] {
    Typed rest = value;
    std::erase_if(rest.aggregates, [](auto& each) { return each.layout.tag == Tag::Packed; });
    return with_view(view(rest), [&](Span span) {
      return append(writer, size_of(span), [&](const Span& end) {
        memory_.call(pelemay_copy_bits, {end.owner, end.to, span.owner, span.from, span.to});
      });
    });
  };
  const Value is_term = memory_.term_is(PELEMAY_IS_BITSTRING, value);
  return out_.raise_unless(out_.either(is_term, is(PELEMAY_IS_BITSTRING, value)), [&] {
    return TypeSwitch(out_, value).when(Tag::Packed, of_packed).otherwise(of_others);
  });
}

Typed Bitstrings::write(const Typed& writer, const Typed& value, const Lazy<Typed>& number) {
  const auto of_writer = [&](const Aggregate& known) {
    const std::vector<int>& keys = known.layout.keys;
    if (keys == std::vector{kPlainBits}) return write_bitstring(known, value);
    const Typed opened = number();
    return append(known, element_size(known), [&](const Span& end) {
      if (keys.empty()) {
        const Value term = memory_.stored(opened);
        memory_.call(pelemay_write_element, {anchored(end.to, end), end.type, term});
        return;
      }
      const Format format = Format::of_element(keys[0]);
      out_.effect(Op::StoreBytes,
                  {anchored(end.to, end), out_.word(0), element_word(opened, format)},
                  Format{format.size, false, format.little}.code());
    });
  };
  return TypeSwitch(out_, writer).when(Tag::Writer, of_writer).choose();
}

Typed Bitstrings::write_integer(const Typed& writer, const Typed& number, Value count,
                                Format format) {
  const Value code = sized_format(format, count);
  const Value word = word_of(number, format);
  const auto fill = [&](const Span& end) {
    memory_.call(pelemay_write_bits, {anchored(end.to, end), code, word});
  };
  const auto of_writer = [&](auto& known) { return append(known, out_.to_word(count), fill); };
  return TypeSwitch(out_, writer).when(Tag::Writer, of_writer).choose();
}

// A writer gives back the right to append. One that has written nothing has no store yet.
Typed Bitstrings::written(const Typed& writer) {
  const auto of_writer = [&](const Aggregate& known) {
    const Span span = span_of(known);
    const auto empty = [&] { return view(pack({})); };
    return out_.choose(out_.equals(span.store, 0), empty, [&] {
      out_.when(out_.negated(out_.equals(span.limit, 0)),
                [&] { out_.effect(Op::Store, {anchored(span.store, span), span.to}, kUsed); });
      return aggregate(Tag::Bits, {}, span);
    });
  };
  return TypeSwitch(out_, writer).when(Tag::Writer, of_writer).choose();
}

}  // namespace pelemay
