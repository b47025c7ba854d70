// Memory builds a program's accesses to values in cells and in the VM's terms, and its runtime
// calls. It also keeps the profile: the paths that each instruction has needed.
#pragma once

#include "compiler/specialise/signature.hpp"
#include "compiler/specialise/typed_builder.hpp"

namespace pelemay {

constexpr KindSet kLooseKinds = {Kind::Integer, Kind::Float, Kind::Term, Kind::Object};
constexpr KindSet kCompounds = {Kind::Term, Kind::Object};

class Memory {
 public:
  using Value = ir::Value;

  struct Cell {
    Value tag;
    Value word;
  };

  // A Path is one form in which an instruction may meet its data.
  enum class Path : uint8_t {
    SmallInteger,
    BigInteger,
    Float,
    NoNumber,
    IntegerCell,
    FloatCell,
    TermCell,
    HandleCell,
    ObjectCell,
    List,
    Enumerated,
    EnumeratedRange,
    MissingKey,
    Aligned,
    Unaligned,
    BitsTarget,
    WideObject,
    Array,  // Each further PelemayElement has the next number.
  };

  Memory(TypedBuilder& out, const Signature& signature);

  // Code with every path takes five times as long to compile as code for the few that a site needs.
  // So `on_path` makes an arm that the profiling kernel notes, and that a specialised kernel has
  // only if it was taken.
  Lazy<Typed> on_path(Path which, const Lazy<Typed>& arm);
  // `array_path` is the path for an array's `type`. `then` is given that type as a layout's keys,
  // which are empty unless it is known.
  Typed array_path(Value type, const std::function<Typed(std::vector<int>)>& then);

  Value load(Value address, Wide words = 0) {
    return out_.make(ir::Op::Load, ir::Type::I64, {address}, words);
  }
  Value indexed(Value address, Value index, int shift) {
    return out_.plus(address, out_.with(ir::Op::Shl, index, shift));
  }
  Value context(size_t offset) { return out_.make(ir::Op::Context, ir::Type::I64, {}, offset); }
  Typed wide_integer(const Cell& halves);

  // These read the VM's terms, and are in memory_terms.cpp. A term's bits are good only until the
  // next suspension.
  Typed term(Value bits);
  Value bits_of(const Typed& value);
  Value atom_bits(const Typed& value);
  // `term_is` is false for a value that is held as anything but a term.
  Value term_is(PelemayClass what, const Typed& value);
  // `part` is pelemay_head or pelemay_tail.
  Typed part_of_cell(PelemayRuntimeCall part, const Typed& list);
  Typed term_tuple_size(Value bits);
  Typed term_field(Value bits, Value index);
  Typed term_lookup(const Typed& map, const Typed& key,
                    const std::function<Typed(const Typed&)>& found, const Lazy<Typed>& missing);
  // `opened` returns the value as a number if it is one. Any compound value becomes some atom.
  Typed opened(const Typed& value);
  // `as_word_or_term` unboxes a float or a small integer, and leaves any other term as it is.
  Typed as_word_or_term(Value bits);

  // A loose cell is for a runtime call. A kept cell is for memory, so it has a handle for a term
  // that may move.
  Cell loose(const Typed& value);
  Cell kept(const Typed& value);
  Typed from_loose(const Cell& cell, KindSet kinds = kLooseKinds);
  Typed from_kept(const Cell& cell, KindSet kinds = kLooseKinds);
  Cell load_cell(Value address, int index = 0);
  void store_cell(Value address, int index, const Cell& cell);
  Value address_of(Value object) {
    return out_.with(ir::Op::And, object, ~PELEMAY_OBJECT_TAG_MASK);
  }
  Value address_of(const Typed& value) { return address_of(out_.payload(Kind::Object, value)); }
  // `object_is` tests the bits of an object's tag that are in `mask`.
  Value object_is(int tag, const Typed& value, int mask = PELEMAY_OBJECT_TAG_MASK);
  Value new_object(PelemayObjectTag tag, const std::vector<Cell>& cells);

  Cell call(PelemayRuntimeCall runtime_call, const std::vector<Cell>& operands);
  Cell call_on_words(PelemayRuntimeCall runtime_call, const ir::Values& words);
  Cell plain(Value bits) { return {out_.word(PELEMAY_INTEGER), bits}; }
  Cell of_term(Value bits) { return {out_.word(PELEMAY_TERM), bits}; }

  // `materialise_bits` is TypedBuilder::materialise for a bitstring.
  std::function<Value(const Aggregate&)> materialise_bits;

  int allocations = 0;  // the runtime calls so far that may allocate

 private:
  [[nodiscard]] bool has_path(Path which) const {
    return profile_.empty() ||
           (profile_.at(out_.location().origin) >> static_cast<unsigned>(which) & 1) != 0;
  }
  void note(Value paths);
  Value boxed_address(Value bits);
  Value bits_are(PelemayClass what, Value bits);
  Typed open_term(Value bits, bool wide, const Lazy<Typed>& other);
  Typed by_tag(const Cell& cell, KindSet kinds, const Lazy<Typed>& of_term);
  Cell of_object(Value object) { return {out_.word(PELEMAY_OBJECT), object}; }
  Cell new_handle(Value bits);
  Value new_cells(size_t count);
  Cell integer_cell(Value integer);
  Value materialise(const Aggregate& aggregate);
  Cell choose(Value test, const Lazy<Cell>& then, const Lazy<Cell>& otherwise);
  Cell to_cell(const Typed& value, const std::function<Cell(Value bits)>& of_bits);

  TypedBuilder& out_;
  bool portable_;  // The VM's layout is unknown, so only runtime calls read terms.
  const std::vector<uint32_t>& profile_;
};

}  // namespace pelemay
