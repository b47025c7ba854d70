// Memory builds a program's reads and writes of the VM's terms, and its runtime calls. It also
// keeps the profile: the paths that each instruction has needed.
#pragma once

#include "compiler/specialise/signature.hpp"
#include "compiler/specialise/typed_builder.hpp"

namespace pelemay {

class Memory {
 public:
  using Value = ir::Value;
  using Pair = std::pair<Value, Value>;

  // A Path is one form in which an instruction may meet its data. Saved profiles have these
  // numbers.
  enum class Path : uint8_t {
    SmallInteger,
    BigInteger,
    Float,
    NoNumber,
    OtherTerm = 6,
    List = 9,
    Enumerated,
    EnumeratedRange,
    MissingKey,
    Aligned,
    Unaligned,
    BitsTarget,
    Array = 17,  // Each further PelemayElement has the next number.
  };

  Memory(TypedBuilder& out, const Signature& signature);

  // Code with every path takes five times as long to compile as code for the few that a site needs.
  // So `on_path` makes an arm that the profiling kernel notes, and that a specialised kernel has
  // only if it was taken.
  Lazy<Typed> on_path(Path which, const Lazy<Typed>& arm);
  // `array_path` is the path for an array's `type`. `then` is given that type as a layout's keys,
  // which are empty unless it is known.
  Typed array_path(Value type, const std::function<Typed(std::vector<int>)>& then);

  Value load(Value address, Wide words = 0, ir::Type type = ir::Type::I64) {
    return out_.make(ir::Op::Load, type, {address}, words);
  }
  Value indexed(Value address, Value index, int shift) {
    return out_.plus(address, out_.with(ir::Op::Shl, index, shift));
  }
  Value context(size_t offset) { return out_.make(ir::Op::Context, ir::Type::I64, {}, offset); }
  // `result` is a part of the value that the latest runtime call has opened.
  Value result(size_t index);
  Typed wide_integer(Value high, Value low);

  // The first result of `call` is a word, and that of `call_for_term` is a Ref.
  Pair call(PelemayRuntimeCall runtime_call, ir::Values operands, ir::Type first = ir::Type::I64);
  Pair call_for_term(PelemayRuntimeCall runtime_call, ir::Values operands) {
    return call(runtime_call, std::move(operands), ir::Type::Ref);
  }

  // These read terms, and are in memory_reading.cpp. A term's bits are good only until the next
  // suspension.
  Typed term_at(Value address, Wide words = 0);
  Value bits_of(const Typed& value);
  Value atom_bits(const Typed& value);
  // `term_is` is false for a value that is held as anything but a term.
  Value term_is(PelemayClass what, const Typed& value);
  Typed term_head(const Typed& list);
  Typed term_tail(const Typed& list);
  Typed term_tuple_size(const Typed& tuple);
  Typed term_field(const Typed& tuple, Value index);
  // `term_lookup` returns the key's value as a Ref, which is 0 if there is none.
  Value term_lookup(const Typed& map, const Typed& key);
  // `opened` returns the value as a number if it is one. Any compound value becomes some atom.
  Typed opened(const Typed& value);
  // `as_word_or_term` unboxes a float or a small integer, and leaves any other term as it is.
  Typed as_word_or_term(const Typed& term);

  // These write terms, and are in memory_writing.cpp. `stored` returns any value as a Ref. It may
  // suspend, so a term's parts are all stored before it is allocated.
  Value stored(const Typed& value);
  Value empty_list();
  // `new_cell` returns the address of a list cell, which `list_at` makes a Ref.
  Value new_cell(Value head, Value tail);
  Value list_at(Value address);

  // `materialise_bits` makes a term of a bitstring that is an aggregate.
  std::function<Value(const Aggregate&)> materialise_bits;

  int allocations = 0;  // the instructions so far that may allocate

 private:
  // A KeyCache is the index at which the last map had an atom, and whether this one has it there.
  struct KeyCache {
    Value address, index, hits;
  };

  [[nodiscard]] bool has_path(Path which) const {
    return profile_.empty() ||
           (profile_.at(out_.location().origin) >> static_cast<unsigned>(which) & 1) != 0;
  }
  void note(Value paths);

  Value boxed_address(const Typed& term);
  Value small_map_size(const Typed& term);
  Value bits_are(PelemayClass what, const Typed& term);
  Typed open_term(const Typed& term, bool wide, const Lazy<Typed>& other);
  KeyCache probe_key(const Typed& map, const Typed& atom);
  void refill(const KeyCache& cache, const Typed& map, const Typed& atom);

  Value ref_of(Value bits) { return out_.make(ir::Op::RefOfBits, ir::Type::Ref, {bits}); }
  Value allocate(Value words);
  Value new_words(const ir::Values& words);
  Value new_boxed(const ir::Values& words);
  Value stored_integer(Value integer);
  Value materialise(const Aggregate& aggregate);
  Value new_record(const Aggregate& record);

  TypedBuilder& out_;
  const std::vector<uint32_t>& profile_;
};

}  // namespace pelemay
