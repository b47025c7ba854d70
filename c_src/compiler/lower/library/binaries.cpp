// This file defines the functions of Kernel, :binary and Pelemay.Array on bitstrings.
#include "compiler/ir/formats.hpp"
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using namespace ir;

// `part` may be in a guard. A negative `count` takes the bytes before `start`.
Value part(ElixirBuilder& out, Value binary, Value start, Value count) {
  const auto in_bits = [&](Value bytes) { return out.multiply(bytes, out.integer(8)); };
  const Value valid = out.both(out.is(PELEMAY_IS_BITSTRING, binary),
                               out.both(out.is_integer(start), out.is_integer(count)));
  return out.raise_unless(valid, [&] {
    // Releases of OTP differ on a bitstring that is no binary.
    const Value view = out.term(Op::View, {binary}, kBinaryOnly);
    const Value from = in_bits(out.choose(out.is_negative(count), out.add(start, count), start));
    const Value size = in_bits(out.apply(Op::Abs, {count}));
    const Value fits =
        out.and_then(out.is_natural(from), [&] { return out.has_bits(view, out.add(from, size)); });
    return out.raise_unless(fits, [&] { return out.take_bits(out.skip_bits(view, from), size); });
  });
}

Value bit_size(ElixirBuilder& out, Value bits) {
  return out.raise_unless(out.is(PELEMAY_IS_BITSTRING, bits), [&] { return out.bit_size(bits); });
}

Partial bin_to_list(ElixirBuilder& out, const Arguments& call) {
  const Value binary = call.value(0);
  out.raise_unless(out.is(PELEMAY_IS_BINARY, binary));
  const Value view =
      call.size() == 1 ? out.view(binary) : part(out, binary, call.value(1), call.value(2));
  return as_list(walk(out, out.term(Op::Bytes, {view})));
}

Partial list_to_bin(ElixirBuilder& out, const Arguments& call) {
  const Partial list = call[0].is_eager() ? call[0] : call.value(0);
  if (!list.is_eager()) out.raise_unless(out.is_list(force(out, list)));

  const Value writer = out.variable(out.term(Op::Writer, {out.term(Op::Pack)}));
  each(out, to_sequence(out, list, call.name()), [&](Value element) {
    const auto of_byte = [&] {
      out.raise_unless(out.is_zero(out.apply(Op::Shr, {element, out.integer(8)})));
      return out.term(Op::Pack, {element, out.integer(Format{8}.code())});
    };
    const Value bits = out.choose(out.is_integer(element), of_byte, [&] {
      out.require(out.negated(out.is_list(element)), BailoutReason::NestedIolist);
      return out.raise_unless(out.is(PELEMAY_IS_BINARY, element), element);
    });
    out.set(writer, out.term(Op::Write, {out.get(writer), bits}));
  });
  return out.term(Op::Written, {out.get(writer)});
}

}  // namespace

void define_binaries(Library& library) {
  library[":erlang.bit_size/1"] = strict<1>(bit_size);
  library[":erlang.byte_size/1"] = strict<1>([](ElixirBuilder& out, Value bits) {
    return out.apply(Op::Shr, {out.add(bit_size(out, bits), out.integer(7)), out.integer(3)});
  });
  library[":erlang.binary_part/3"] = library[":binary.part/3"] = strict<3>(part);
  library[":binary.at/2"] = strict<2>([](ElixirBuilder& out, Value whole, Value index) {
    return out.term(Op::ReadBits, {part(out, whole, index, out.integer(1)), out.integer(8)});
  });
  define(library, ":binary.bin_to_list", {1, 3}, bin_to_list);
  library[":erlang.binary_to_list/1"] = bin_to_list;
  library[":binary.list_to_bin/1"] = library[":erlang.list_to_binary/1"] = list_to_bin;

  // The front end passes in the empty array, or nil where `Pelemay.Array.new/1` raises.
  library["Pelemay.Array.new/1"] = strict<1>([](ElixirBuilder& out, Value made) {
    return out.target.new_array(
        made, [&] { return out.raise_unless(out.is(PELEMAY_IS_MAP, made), made); });
  });
}

}  // namespace pelemay
