// Bitstrings and arrays. Reading is in bitstrings.cpp, and writing in bitstrings_writing.cpp.
#pragma once

#include "compiler/ir/formats.hpp"
#include "compiler/specialise/memory.hpp"
#include "compiler/specialise/vm_facts.hpp"

namespace pelemay {

class Bitstrings {
 public:
  using Value = ir::Value;

  Bitstrings(PartsBuilder& out, Memory& memory, const VmFacts& vm);

  // PELEMAY_IS_BINARY or PELEMAY_IS_BITSTRING, for what is no term.
  Value is(PelemayClass what, const Parts& value);
  Value has_tag(Layout::Tag tag, const Parts& value);

  // A count is an Int that is not negative.
  Parts view(const Parts& bitstring);
  Parts bit_size(const Parts& bitstring);
  Value has_bits(const Parts& view, Value count);
  Parts skip(const Parts& view, Value count);
  Parts take(const Parts& view, Value count);
  Parts read(const Parts& view, Value count, ir::Format format);

  // From a cell with PELEMAY_ARRAY, and from a view.
  Parts array(const Memory::Cell& cell);
  Parts bytes(const Parts& view);
  Parts array_size(const Shaped& array);
  Value has_element(const Shaped& array);
  Parts first_element(const Shaped& array);
  Parts skip_elements(const Shaped& array, Value count);

  Parts pack(const std::vector<std::pair<Parts, ir::Format>>& numbers);
  Parts writer(const Parts& target);
  // `number` gives the value opened.
  Parts write(const Parts& writer, const Parts& value, const PartsBuilder::Lazy& number);
  Parts write_integer(const Parts& writer, const Parts& number, Value count, ir::Format format);
  Parts written(const Parts& writer);

  // Between a number and its word in a bitstring or an array.
  Parts number_of(Value word, ir::Format format);
  Value element_word(const Parts& number, ir::Format format);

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

  static int packed_size(const Shaped& packed);
  Span span_of(const Shaped& shaped);
  Span span_of_object(Value object);
  Parts shaped(Layout::Tag tag, std::vector<int> keys, const Span& span);
  Parts with_view(const Parts& view, const std::function<Parts(Span)>& then);
  Value to_word(Value count);
  Value size_of(const Span& span) { return out_.apply(ir::Op::Sub, {span.to, span.from}); }
  Value element_size(const Layout& layout, const Span& span);
  Value has_room(Value from, Value to, Value count);
  Value by_alignment(Value place, const std::function<Value()>& aligned,
                     const std::function<Value()>& unaligned);

  Value load(Value place, ir::Format format);
  Value load_anywhere(Value place, ir::Format format);

  Value word_of(const Parts& number, ir::Format format);

  void store(Value place, const Shaped& packed);
  void store_anywhere(Value place, ir::Format format, Value word);
  Value to_object(const Shaped& shaped);
  Parts claim(std::vector<int> keys, Span span);
  Parts append(const Shaped& writer, Value count, const std::function<void(Value place)>& fill);
  Parts write_bitstring(const Shaped& writer, const Parts& value);

  PartsBuilder& out_;
  Memory& memory_;
  const VmFacts& vm_;
};

}  // namespace pelemay
