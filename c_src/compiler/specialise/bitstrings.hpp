// Bitstrings builds the operations on bitstrings and arrays. A position in a bitstring is a bit
// address: its byte's address times 8, plus its bit from the highest.
#pragma once

#include "compiler/ir/formats.hpp"
#include "compiler/specialise/memory.hpp"
#include "compiler/specialise/vm_facts.hpp"

namespace pelemay {

class Bitstrings {
 public:
  using Value = ir::Value;

  Bitstrings(TypedBuilder& out, Memory& memory, const VmFacts& vm);

  // These read, and are in bitstrings.cpp. `is` tests a value that is no term for
  // PELEMAY_IS_BINARY or PELEMAY_IS_BITSTRING. A count is an Int that is not negative.
  Value is(PelemayClass what, const Typed& value);
  Typed view(const Typed& bitstring);
  Typed bit_size(const Typed& bitstring);
  Typed has_bits(const Typed& view, Value count);
  // `slice` is SkipBits or TakeBits.
  Typed slice(ir::Op op, const Typed& view, Value count);
  Typed read(const Typed& view, Value count, ir::Format format);
  Typed number_of(Value word, ir::Format format);

  // `array` takes the results of a runtime call that has opened one.
  Typed array(const Memory::Pair& opened);
  Typed bytes(const Typed& view);
  Typed array_size(const Aggregate& array);
  Value has_element(const Aggregate& array);
  Typed first_element(const Aggregate& array);
  Typed skip_elements(const Aggregate& array, Value count);

  // These write, and are in bitstrings_writing.cpp.
  Typed pack(const std::vector<std::pair<Typed, ir::Format>>& numbers);
  Typed writer(const Typed& target);
  // `number` is `value` opened as a number, which only an array's writer needs.
  Typed write(const Typed& writer, const Typed& value, const Lazy<Typed>& number);
  Typed write_integer(const Typed& writer, const Typed& number, Value count, ir::Format format);
  Typed written(const Typed& writer);
  Value element_word(const Typed& number, ir::Format format);

 private:
  // A writer that is not of an array has this key.
  static constexpr int kPlainBits = PELEMAY_ELEMENT_TYPES;

  // A Span has the fields of any layout with a store. Each layout uses as many as it needs.
  struct Span {
    Value owner, store, from, to, limit, type;
  };

  static int packed_size(const Aggregate& packed);
  Span span_of(const Aggregate& aggregate);
  Span span_of(const Memory::Pair& opened);
  // Every access goes through `anchored`, or the collector could free the bits under it.
  Value anchored(Value address, const Span& span) {
    return out_.make(ir::Op::Anchor, ir::Type::I64, {address, span.owner});
  }
  Typed aggregate(Layout::Tag tag, std::vector<int> keys, const Span& span);
  Typed with_view(const Typed& view, const std::function<Typed(Span)>& then);
  Value size_of(const Span& span) { return out_.apply(ir::Op::Sub, {span.to, span.from}); }
  Value element_size(const Aggregate& array);
  Value fits(Value from, Value to, Value count);
  // `sized_format` returns the code of a format whose size is known only at run time.
  Value sized_format(ir::Format format, Value count);
  Value load(Value at, ir::Format format);
  Value load_anywhere(Value at, ir::Format format);

  Value word_of(const Typed& number, ir::Format format);
  void store(Value at, const Aggregate& packed);
  void store_anywhere(Value at, ir::Format format, Value word);
  Span spill(const Aggregate& packed);
  Value materialise(const Aggregate& bits);
  Typed claim(std::vector<int> keys, Span span);
  // `fill` writes at the end of the span that it is given.
  Typed append(const Aggregate& writer, Value count, const std::function<void(const Span&)>& fill);
  Typed write_bitstring(const Aggregate& writer, const Typed& value);

  TypedBuilder& out_;
  Memory& memory_;
  const VmFacts& vm_;
};

}  // namespace pelemay
