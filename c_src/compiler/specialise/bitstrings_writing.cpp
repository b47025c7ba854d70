#include <cstddef>

#include "compiler/specialise/bitstrings.hpp"
#include "compiler/specialise/type_switch.hpp"

namespace pelemay {

using ir::Format;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;
using Tag = Layout::Tag;

namespace {

constexpr int kBegin = offsetof(PelemayStore, begin) / sizeof(int64_t);
constexpr int kUsed = offsetof(PelemayStore, used) / sizeof(int64_t);
constexpr int kLimit = offsetof(PelemayStore, limit) / sizeof(int64_t);

}  // namespace

// Releases differ on an integer that a double does not hold, and on a float that is too large.
Value Bitstrings::word_of(const Typed& number, Format format) {
  const Value is_integer = out_.is({Kind::Integer}, number);
  const Value integer = out_.payload(Kind::Integer, number);
  out_.require(format.real ? out_.is(kNumbers, number) : is_integer);
  if (!format.real) return out_.make(Op::Wrap, Type::I64, {integer});

  const auto converted = [&] {
    out_.assume(out_.apply(Op::LessEqual, {out_.apply(Op::Abs, {integer}),
                                           out_.constant(Type::Int, power_of_two(53))}));
    return Values{out_.make(Op::Convert, Type::F64, {integer})};
  };
  Value real = out_.branch(is_integer, converted,
                           [&] { return Values{out_.payload(Kind::Float, number)}; })[0];
  if (format.size == 16 && !vm_.halves_round_once) {
    out_.assume(out_.truth(vm_.halves_round_twice));
    real = out_.make(Op::FloatOfBits, Type::F64,
                     {out_.make(Op::BitsOfFloat, Type::I64, {real}, 32)}, 32);
  }
  if (format.size < 64) out_.assume(out_.apply(Op::IsFinite, {real}, format.size));
  return out_.make(Op::BitsOfFloat, Type::I64, {real}, format.size);
}

// An array takes only what fits.
Value Bitstrings::element_word(const Typed& number, Format format) {
  if (!format.real) {
    const Value integer = out_.payload(Kind::Integer, number);
    out_.require(out_.both(
        out_.apply(Op::LessEqual, {out_.constant(Type::Int, format.lowest()), integer}),
        out_.apply(Op::LessEqual, {integer, out_.constant(Type::Int, format.highest())})));
  }
  return word_of(number, format);
}

Typed Bitstrings::pack(const std::vector<std::pair<Typed, Format>>& numbers) {
  Layout layout{Tag::Packed, numbers.size(), {}};
  std::vector<Typed> words;
  for (const auto& [number, format] : numbers) {
    words.push_back(out_.only(Kind::Atom, word_of(number, format)));
    layout.keys.push_back(Format{format.size, false, format.little && format.size > 8}.code());
  }
  return out_.aggregate(layout, words);
}

// It may write over the 8 bytes from its first, since nothing is there yet.
void Bitstrings::store_anywhere(Value place, Format format, Value word) {
  const auto small = [this](Wide value) { return memory_.word(value); };
  if (format.size > 56 || format.little) {
    memory_.call(pelemay_write_bits,
                 {memory_.plain(place), memory_.plain(small(format.code())), memory_.plain(word)});
    return;
  }
  const Value byte = out_.apply(Op::And, {place, small(~7)});
  const Value skipped = out_.apply(Op::And, {place, small(7)});
  const Value kept =
      out_.apply(Op::And, {load(byte, {8}), out_.apply(Op::Shr, {small(0xFF00), skipped})});
  const Value own = out_.apply(Op::Shl, {out_.apply(Op::And, {word, small(format.highest())}),
                                         out_.apply(Op::Sub, {small(64 - format.size), skipped})});
  out_.effect(Op::StoreBytes,
              {byte, small(0), out_.apply(Op::Or, {out_.apply(Op::Shl, {kept, small(56)}), own})},
              Format{64}.code());
}

void Bitstrings::store(Value place, const Aggregate& packed) {
  const auto store_all = [&](bool aligned) {
    int offset = 0;
    for (size_t i = 0; i < packed.fields.size(); ++i) {
      const Format format = Format::of_code(packed.layout.keys[i]);
      const Value word = out_.payload(Kind::Atom, packed.fields[i]);
      if (aligned && (offset | format.size) % 8 == 0) {
        out_.effect(Op::StoreBytes, {place, memory_.word(offset / 8), word}, format.code());
      } else if (format.size > 0) {
        store_anywhere(memory_.offset(place, memory_.word(offset)), format, word);
      }
      offset += format.size;
    }
    return place;
  };
  if (packed_size(packed) % 8 != 0) {
    store_all(false);
  } else {
    // With no paths: a value may become an object where no instruction of its own notes them.
    out_.branch(
        out_.apply(Op::IsAligned, {place}), [&] { return Values{store_all(true)}; },
        [&] { return Values{store_all(false)}; });
  }
}

Value Bitstrings::materialise(const Aggregate& aggregate) {
  if (aggregate.layout.tag == Tag::Bits) {
    const Span span = span_of(aggregate);
    out_.assume(out_.negated(memory_.equals(span.store, 0)));  // A guard has failed.
    return memory_.new_object(PELEMAY_BITS, {{span.from, span.to}, {span.store, span.store}});
  }
  const Value object =
      memory_.call(pelemay_new_bits, {memory_.plain(memory_.word(packed_size(aggregate)))}).word;
  store(span_of_object(object).from, aggregate);
  return object;
}

// Takes the right to append in place, if these bits end where their store does.
Typed Bitstrings::claim(std::vector<int> keys, Span span) {
  const auto take_room = [&] {
    out_.effect(Op::Store, {span.store, memory_.word(-1)}, kUsed);
    return Values{memory_.load(span.store, kLimit)};
  };
  span.limit = out_.branch(out_.apply(Op::Equal, {memory_.load(span.store, kUsed), span.to}),
                           take_room, [&] { return Values{memory_.word(0)}; })[0];
  return aggregate(Tag::Writer, std::move(keys), span);
}

Typed Bitstrings::writer(const Typed& target) {
  const auto of_bits = [&](const Aggregate& bits) { return claim({kPlainBits}, span_of(bits)); };
  const auto of_packed = [&](const Aggregate& packed) {
    const Value nothing = memory_.word(0);
    Typed empty = aggregate(Tag::Writer, {kPlainBits}, {nothing, nothing, nothing, nothing});
    return packed.fields.empty()
               ? empty
               : write_bitstring(empty.aggregates[0], out_.aggregate(packed.layout, packed.fields));
  };
  const auto by_runtime_call = [&](const Typed& value) {
    const Memory::Cell cell = memory_.call(pelemay_open_target, {memory_.loose(value)});
    Span span = span_of_object(cell.word);
    span.type = out_.apply(Op::Sub, {cell.tag, memory_.word(PELEMAY_ARRAY)});
    const auto of_array = [&](std::optional<int> type) {
      return claim(type ? std::vector{*type} : std::vector<int>{}, span);
    };
    return out_.choose(
        memory_.equals(cell.tag, PELEMAY_OBJECT),
        [&] {
          return memory_.path(Memory::Path::BitsTarget, [&] { return claim({kPlainBits}, span); });
        },
        [&] { return memory_.array_path(span.type, of_array); });
  };
  const auto of_kind = [&](Kind kind) {
    return [&, kind] { return by_runtime_call(out_.only(kind, out_.payload(kind, target))); };
  };
  return TypeSwitch(out_, target)
      .when(Tag::Bits, of_bits)
      .when(Tag::Packed, of_packed)
      .when(Kind::Term, of_kind(Kind::Term))
      .when(Kind::Object, of_kind(Kind::Object))
      .when(Tag::Record,
            [&](const Aggregate& record) {
              return by_runtime_call(out_.aggregate(record.layout, record.fields));
            })
      .otherwise([this] { return out_.bail_out(); });
}

Typed Bitstrings::append(const Aggregate& writer, Value count,
                         const std::function<void(Value place)>& fill) {
  Span span = span_of(writer);
  const auto grow = [&] {
    const Value larger =
        memory_
            .call(pelemay_grow_bits, {memory_.plain(span.store), memory_.plain(span.from),
                                      memory_.plain(span.to), memory_.plain(count)})
            .word;
    const Value begin = memory_.load(larger, kBegin);
    return Values{larger, begin, memory_.offset(begin, size_of(span)),
                  memory_.load(larger, kLimit)};
  };
  const Values now = out_.branch(
      has_room(span.to, span.limit, count),
      [&] { return Values{span.store, span.from, span.to, span.limit}; }, grow);
  fill(now[2]);
  return aggregate(Tag::Writer, writer.layout.keys,
                   {now[0], now[1], memory_.offset(now[2], count), now[3], span.type});
}

Typed Bitstrings::write_bitstring(const Aggregate& writer, const Typed& value) {
  const auto of_packed = [&](const Aggregate& packed) {
    return append(writer, memory_.word(packed_size(packed)),
                  [&](Value place) { store(place, packed); });
  };
  const auto of_others = [&] {
    Typed rest = value;
    std::erase_if(rest.aggregates,
                  [](const Aggregate& each) { return each.layout.tag == Tag::Packed; });
    return with_view(view(rest), [&](Span span) {
      return append(writer, size_of(span), [&](Value place) {
        memory_.call(pelemay_copy_bits,
                     {memory_.plain(place), memory_.plain(span.from), memory_.plain(span.to)});
      });
    });
  };
  const Value is_term = memory_.and_then(out_.is({Kind::Term}, value), [&] {
    return memory_.term_is(PELEMAY_IS_BITSTRING, memory_.bits_of(value));
  });
  return out_.raise_unless(out_.either(is_term, is(PELEMAY_IS_BITSTRING, value)), [&] {
    return TypeSwitch(out_, value).when(Tag::Packed, of_packed).otherwise(of_others);
  });
}

Typed Bitstrings::write(const Typed& writer, const Typed& value, const TypedBuilder::Lazy& number) {
  const auto of_writer = [&](const Aggregate& own) {
    if (own.layout.keys == std::vector{kPlainBits}) return write_bitstring(own, value);
    const Span span = span_of(own);
    const Typed opened = number();
    return append(own, element_size(own.layout, span), [&](Value place) {
      if (own.layout.keys.empty()) {
        memory_.call(pelemay_write_element,
                     {memory_.plain(place), memory_.plain(span.type), memory_.loose(opened)});
        return;
      }
      const Format format = Format::of_element(own.layout.keys[0]);
      out_.effect(Op::StoreBytes, {place, memory_.word(0), element_word(opened, format)},
                  Format{format.size, false, format.little}.code());
    });
  };
  return TypeSwitch(out_, writer).when(Tag::Writer, of_writer).choose();
}

Typed Bitstrings::write_integer(const Typed& writer, const Typed& number, Value count,
                                Format format) {
  out_.assume(out_.apply(Op::LessEqual, {count, out_.constant(Type::Int, 64)}));
  const Value word = word_of(number, format);
  const Value code =
      memory_.indexed(memory_.word(format.code()), to_word(count), PELEMAY_FORMAT_SHIFT);
  const auto of_writer = [&](const Aggregate& own) {
    return append(own, to_word(count), [&](Value place) {
      memory_.call(pelemay_write_bits,
                   {memory_.plain(place), memory_.plain(code), memory_.plain(word)});
    });
  };
  return TypeSwitch(out_, writer).when(Tag::Writer, of_writer).choose();
}

Typed Bitstrings::written(const Typed& writer) {
  const auto of_writer = [&](const Aggregate& own) {
    const Span span = span_of(own);
    const auto as_it_is = [&] {
      out_.when(out_.negated(memory_.equals(span.limit, 0)),
                [&] { out_.effect(Op::Store, {span.store, span.to}, kUsed); });
      return aggregate(Tag::Bits, {}, span);
    };
    return out_.choose(memory_.equals(span.store, 0), [&] { return view(pack({})); }, as_it_is);
  };
  return TypeSwitch(out_, writer).when(Tag::Writer, of_writer).choose();
}

}  // namespace pelemay
