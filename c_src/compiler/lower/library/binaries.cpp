// The functions of Kernel, :binary and Pelemay.Array on bitstrings.
#include "backend/gpu/lower/axes.hpp"
#include "compiler/ir/formats.hpp"
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using ir::Op;
using ir::Value;

Value in_bits(ElixirBuilder& out, Value bytes) { return out.multiply(bytes, out.integer(8)); }

// May be in a guard. A negative `count` is of the bytes before `start`.
Value part(ElixirBuilder& out, Value binary, Value start, Value count,
           const std::function<Value(Value view)>& use) {
  const Value valid = out.both(out.is(PELEMAY_IS_BITSTRING, binary),
                               out.both(out.is_integer(start), out.is_integer(count)));
  return out.raise_unless(valid, [&] {
    // Releases differ on a bitstring that is no binary.
    const Value view = out.term(Op::View, {binary}, ir::kBinaryOnly);
    const Value from = in_bits(out, out.pick(out.is_negative(count), out.add(start, count), start));
    const Value size = in_bits(out, out.apply(Op::Abs, {count}));
    const Value fits = out.and_then(out.negated(out.is_negative(from)),
                                    [&] { return out.has_bits(view, out.add(from, size)); });
    return out.raise_unless(fits,
                            [&] { return use(out.take_bits(out.skip_bits(view, from), size)); });
  });
}

Partial bin_to_list(ElixirBuilder& out, const Arguments& call) {
  const Value binary = call.value(0);
  out.require(out.is(PELEMAY_IS_BINARY, binary));
  const Value view = call.size() == 1
                         ? out.view(binary)
                         : part(out, binary, call.value(1), call.value(2), std::identity{});
  return into(out, walk(out, out.term(Op::Bytes, {view})), {WrittenList{}});
}

// Nested lists are handed back.
Partial list_to_bin(ElixirBuilder& out, const Arguments& call) {
  const auto* pipeline = call[0].as<Sequence>();
  const bool flows = pipeline != nullptr && pipeline->eager;
  const Partial list = flows ? call[0] : Partial{call.value(0)};
  if (!flows) out.require(out.is_list(force(out, list)));

  const Value writer = out.variable(out.term(Op::Writer, {out.term(Op::Pack)}));
  each(out, to_sequence(out, list, call.name()), {[&](Value element) {
         const auto of_byte = [&] {
           out.require(out.is_zero(out.apply(Op::Shr, {element, out.integer(8)})));
           return out.term(Op::Pack, {element, out.integer(ir::Format{8}.code())});
         };
         const Value task = out.choose(out.is_integer(element), of_byte, [&] {
           return out.raise_unless(out.is(PELEMAY_IS_BINARY, element), [=] { return element; });
         });
         out.set(writer, out.term(Op::Write, {out.get(writer), task}));
       }});
  return {out.term(Op::Written, {out.get(writer)})};
}

}  // namespace

void define_binaries(Library& library) {
  const auto bit_size = [](ElixirBuilder& out, Value bits) {
    return out.raise_unless(out.is(PELEMAY_IS_BITSTRING, bits), [&] { return out.bit_size(bits); });
  };
  library[":erlang.bit_size/1"] = unary(bit_size);
  library[":erlang.byte_size/1"] = unary([bit_size](ElixirBuilder& out, Value bits) {
    return out.apply(Op::Shr, {out.add(bit_size(out, bits), out.integer(7)), out.integer(3)});
  });
  library[":erlang.binary_part/3"] =
      library[":binary.part/3"] = [](ElixirBuilder& out, const Arguments& call) {
        const Value binary = call.value(0);
        const Value start = call.value(1);
        return Partial{part(out, binary, start, call.value(2), std::identity{})};
      };
  library[":binary.at/2"] = binary([](ElixirBuilder& out, Value whole, Value index) {
    return part(out, whole, index, out.integer(1),
                [&](Value view) { return out.term(Op::ReadBits, {view, out.integer(8)}); });
  });
  define(library, ":binary.bin_to_list", {1, 3}, bin_to_list);
  library[":erlang.binary_to_list/1"] = bin_to_list;
  library[":binary.list_to_bin/1"] = library[":erlang.list_to_binary/1"] = list_to_bin;

  // The front end passes in the array, or nil where that function raises.
  library["Pelemay.Array.new/1"] = unary([](ElixirBuilder& out, Value made) {
    if (out.axes != nullptr) return made;  // The runtime looks at a device's target.
    return out.raise_unless(out.is(PELEMAY_IS_MAP, made), [=] { return made; });
  });
}

}  // namespace pelemay
