// This file lowers the segments of bitstrings: in expressions, in patterns and in generators.
#include <algorithm>
#include <charconv>
#include <utility>

#include "compiler/ir/formats.hpp"
#include "compiler/lower/lowering.hpp"
#include "compiler/refusals.hpp"

namespace pelemay {
namespace {

using namespace ir;

constexpr int kWidestInteger = 1024;

struct Segment {
  explicit Segment(const Node& node)
      : size(node.children[0]),
        value(node.children[1]),
        is_bits(node.text[0] == 'b'),
        format{0, node.text[1] == 's', node.text[2] == 'l', node.text[0] == 'f'} {
    std::from_chars(node.text.data() + 3, node.text.data() + node.text.size(), unit);
    unit = std::max<uint16_t>(unit, 1);
    int32_t count = -1;
    if (size.form == Form::Integer)
      std::from_chars(size.text.data(), size.text.data() + size.text.size(), count);
    if (count >= 0) bits = int64_t{count} * unit;

    if (format.real && bits != 16 && bits != 32 && bits != 64)
      refuse_code(node, "a float whose size is not written as 16, 32 or 64");
    if (!is_bits && value.form != Form::Wildcard && bits > kWidestInteger)
      refuse_code(node, "an integer of more than " + std::to_string(kWidestInteger) + " bits");
  }

  [[nodiscard]] bool takes_rest() const { return size.form == Form::Wildcard; }

  const Node& size;
  const Node& value;
  bool is_bits;
  Format format;
  uint16_t unit = 1;
  std::optional<int64_t> bits;  // the size, if it is written out
};

// A wide integer is read and written in pieces of up to 64 bits. `shift` is a piece's lowest bit.
struct Piece {
  Format format;
  int shift;
};

std::vector<Piece> pieces_of(Format format, int bits) {
  std::vector<Piece> pieces;
  for (int shift = 0; shift == 0 || shift < bits; shift += 64) {
    pieces.push_back({format, shift});
    pieces.back().format.size = std::min(64, bits - shift);
    pieces.back().format.is_signed &= shift + 64 >= bits;
  }
  if (!format.little) std::ranges::reverse(pieces);
  return pieces;
}

Value read_number(ElixirBuilder& out, Value view, Format format, int bits) {
  std::optional<Value> total;
  for (auto [part, shift] : pieces_of(format, bits)) {
    const Value size = out.integer(std::exchange(part.size, 0));
    Value number = out.term(Op::ReadBits, {view, size}, part.code());
    if (shift > 0) number = out.apply(Op::Shl, {number, out.integer(shift)});
    total = total ? out.add(*total, number) : number;
    view = out.skip_bits(view, size);
  }
  return total.value_or(out.integer(0));
}

Value fills_units(ElixirBuilder& out, Value bitstring, int unit) {
  if (unit == 1) return out.truth(true);
  if (unit == 8) return out.is(PELEMAY_IS_BINARY, bitstring);
  return out.is_zero(out.apply(Op::Rem, {out.bit_size(bitstring), out.integer(unit)}));
}

Value is_count(ElixirBuilder& out, Value size) {
  return out.both(out.is_integer(size), out.is_natural(size));
}

// `count_and_size` measures the leading segments whose sizes are written out.
std::pair<size_t, int64_t> count_and_size(Nodes segments) {
  size_t count = 0;
  int64_t size = 0;
  for (; count < segments.size(); ++count) {
    const auto bits = Segment(segments[count]).bits;
    if (!bits) break;
    size += *bits;
  }
  return {count, size};
}

}  // namespace

// All the values are evaluated first, because one may append to the same bitstring as this does.
Value Lowering::bitstring(Nodes segments) {
  std::vector<std::pair<Value, Value>> operands;
  for (const Node& node : segments) {
    const Segment segment(node);
    const Value content = value(segment.value);
    operands.emplace_back(content, segment.takes_rest() ? content : value(segment.size));
  }

  std::optional<Value> writer;
  Values numbers;
  const auto write = [&](Value bits) {
    writer = writer ? out_.term(Op::Write, {*writer, bits}) : out_.term(Op::Writer, {bits});
  };
  const auto write_numbers = [&] {
    if (!numbers.empty()) write(out_.term(Op::Pack, std::exchange(numbers, {})));
  };

  for (size_t i = 0; i < segments.size(); ++i) {
    const Segment segment(segments[i]);
    const auto [content, size] = operands[i];
    if (!segment.is_bits && segment.bits) {
      for (const auto& [format, shift] : pieces_of(segment.format, *segment.bits)) {
        numbers.push_back(shift > 0 ? out_.apply(Op::Shr, {content, out_.integer(shift)})
                                    : content);
        numbers.push_back(out_.integer(format.code()));
      }
      continue;
    }

    write_numbers();
    if (segment.is_bits) out_.raise_unless(out_.is(PELEMAY_IS_BITSTRING, content));
    if (segment.takes_rest()) {
      out_.raise_unless(fills_units(out_, content, segment.unit));
      write(content);
      continue;
    }
    out_.raise_unless(is_count(out_, size));
    const Value bits = out_.multiply(size, out_.integer(segment.unit));
    if (segment.is_bits) {
      const Value view = out_.term(Op::View, {content});
      out_.raise_unless(out_.has_bits(view, bits));
      write(out_.take_bits(view, bits));
    } else {
      if (!writer) write(out_.term(Op::Pack));
      writer = out_.term(Op::WriteBits, {*writer, content, bits}, segment.format.code());
    }
  }
  if (!writer) return out_.term(Op::Pack, numbers);
  write_numbers();
  return out_.term(Op::Written, {*writer});
}

// `fits` tests that there are enough bits, and `matches` tests anything else. `then` is given the
// view of what is left, or an empty Value if the last segment takes the rest.
void Lowering::match_segments(Nodes segments, Value view, const Test& fits, const Test& matches,
                              const Take& then) {
  if (segments.empty()) return then(view);
  const Segment first(segments[0]);
  if (first.takes_rest()) {
    return fits(fills_units(out_, view, first.unit),
                [&] { match({{&first.value, view}}, matches, [&] { then({}); }); });
  }

  Steps steps;
  const auto take = [&](const Segment& segment, Value bits) {
    if (segment.is_bits) {
      steps.push_back({&segment.value, out_.take_bits(view, bits)});
    } else if (segment.value.form != Form::Wildcard || segment.format.real) {
      steps.push_back(
          {&segment.value, segment.bits
                               ? read_number(out_, view, segment.format, *segment.bits)
                               : out_.term(Op::ReadBits, {view, bits}, segment.format.code())});
    }
    view = out_.skip_bits(view, bits);
  };
  const auto go_on = [&](size_t taken) {
    match(steps, matches,
          [&] { match_segments(segments.subspan(taken), view, fits, matches, then); });
  };

  if (const auto run = count_and_size(segments); run.first > 0) {
    return fits(out_.has_bits(view, out_.integer(run.second)), [&] {
      for (const Node& node : segments.first(run.first))
        take(Segment(node), out_.integer(Segment(node).bits.value_or(0)));
      go_on(run.first);
    });
  }
  const Value size = value(first.size);
  matches(is_count(out_, size), [&] {
    const Value bits = out_.multiply(size, out_.integer(first.unit));
    fits(out_.has_bits(view, bits), [&] {
      take(first, bits);
      go_on(1);
    });
  });
}

int64_t Lowering::stride_of(const Node& generator) {
  const Nodes segments = generator.children[1].children;
  const auto [count, size] = count_and_size(segments);
  return count == segments.size() ? size : 0;
}

// A generator ends where too few bits are left for its pattern. After any other mismatch it skips
// one element, but only if the sizes are all written out: otherwise releases of OTP differ.
void Lowering::generate_bits(const Node& generator, Value source, const Work& each_match) {
  const Nodes segments = generator.children[1].children;
  const auto new_cursor = [&] {
    out_.raise_unless(out_.is(PELEMAY_IS_BITSTRING, source));
    return out_.variable(out_.view(source));
  };

  if (const int64_t stride = stride_of(generator); stride > 0) {
    const auto match_element = [&](Value here) {
      const auto known_to_fit = [](Value, const Work& next) { next(); };
      match_segments(segments, here, known_to_fit, in_a_branch_, [&](Value) { each_match(); });
    };
    return out_.target.loop(source, stride, {match_element}, [&] {
      const Value cursor = new_cursor();
      const Value size = out_.integer(stride);
      const auto goes_on = [&] { return out_.has_bits(out_.get(cursor), size); };
      out_.repeat_while(goes_on, [&] {
        const Value here = out_.get(cursor);
        out_.advance(cursor, out_.skip_bits(here, size));
        out_.spend(costs::kFixedSizeElement);
        match_element(here);
      });
    });
  }

  const Test required = [this](Value holds, const Work& next) {
    out_.require(holds, BailoutReason::GeneratorMismatch);
    next();
  };
  const Value cursor = new_cursor();
  const Value matched = out_.flag(true);
  const auto iteration = [&] {
    const Value here = out_.get(cursor);
    out_.set_flag(matched, false);
    match_segments(segments, here, in_a_branch_, required, [&](Value rest) {
      if (rest == Value{}) refuse_code(generator, "a generator whose last segment has no size");
      required(out_.less(out_.bit_size(rest), out_.bit_size(here)), [] {});
      out_.advance(cursor, rest);
      out_.set_flag(matched);
      out_.spend(costs::kGeneratedElement);
      each_match();
    });
  };
  out_.repeat_while([&] { return out_.is_set(matched); }, iteration);
}

}  // namespace pelemay
