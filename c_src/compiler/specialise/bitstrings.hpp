// Bitstrings and arrays. Reading is in bitstrings.cpp, and writing in bitstrings_writing.cpp.
#pragma once

#include "compiler/ir/formats.hpp"
#include "compiler/specialise/memory.hpp"
#include "compiler/specialise/vm_facts.hpp"

namespace pelemay {

class Bitstrings {
 public:
  using Value = ir::Value;

  Bitstrings(TypedBuilder& out, Memory& memory, const VmFacts& vm);

  // PELEMAY_IS_BINARY or PELEMAY_IS_BITSTRING, for what is no term.
  Value is(PelemayClass what, const Typed& value);
  Value has_tag(Layout::Tag tag, const Typed& value);

  // A count is an Int that is not negative.
  Typed view(const Typed& bitstring);
  Typed bit_size(const Typed& bitstring);
  Value has_bits(const Typed& view, Value count);
  Typed skip(const Typed& view, Value count);
  Typed take(const Typed& view, Value count);
  Typed read(const Typed& view, Value count, ir::Format format);

  // From a cell with PELEMAY_ARRAY, and from a view.
  Typed array(const Memory::Cell& cell);
  Typed bytes(const Typed& view);
  Typed array_size(const Aggregate& array);
  Value has_element(const Aggregate& array);
  Typed first_element(const Aggregate& array);
  Typed skip_elements(const Aggregate& array, Value count);

  Typed pack(const std::vector<std::pair<Typed, ir::Format>>& numbers);
  Typed writer(const Typed& target);
  // `number` gives the value opened.
  Typed write(const Typed& writer, const Typed& value, const TypedBuilder::Lazy& number);
  Typed write_integer(const Typed& writer, const Typed& number, Value count, ir::Format format);
  Typed written(const Typed& writer);

  // Between a number and its word in a bitstring or an array.
  Typed number_of(Value word, ir::Format format);
  Value element_word(const Typed& number, ir::Format format);

 private:
  // The key of a writer that is not of an array.
  static constexpr int kPlainBits = PELEMAY_ELEMENT_TYPES;

  // The fields of any of the layouts with a store. Each has as many as it needs.
  struct Span {
    Value store;
    Value from;
    Value to;
    Value limit;
    Value type;
  };

  static int packed_size(const Aggregate& packed);
  Span span_of(const Aggregate& aggregate);
  Span span_of_object(Value object);
  Typed aggregate(Layout::Tag tag, std::vector<int> keys, const Span& span);
  Typed with_view(const Typed& view, const std::function<Typed(Span)>& then);
  Value to_word(Value count);
  Value size_of(const Span& span) { return out_.apply(ir::Op::Sub, {span.to, span.from}); }
  Value element_size(const Layout& layout, const Span& span);
  Value has_room(Value from, Value to, Value count);
  Value by_alignment(Value place, const std::function<Value()>& aligned,
                     const std::function<Value()>& unaligned);

  Value load(Value place, ir::Format format);
  Value load_anywhere(Value place, ir::Format format);

  Value word_of(const Typed& number, ir::Format format);

  void store(Value place, const Aggregate& packed);
  void store_anywhere(Value place, ir::Format format, Value word);
  Value materialise(const Aggregate& aggregate);
  Typed claim(std::vector<int> keys, Span span);
  Typed append(const Aggregate& writer, Value count, const std::function<void(Value place)>& fill);
  Typed write_bitstring(const Aggregate& writer, const Typed& value);

  TypedBuilder& out_;
  Memory& memory_;
  const VmFacts& vm_;
};

}  // namespace pelemay
