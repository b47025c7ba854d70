// A program's values in memory and in terms: reading them, storing them, and passing them to
// runtime calls.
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

  // The ways in which one instruction may meet its data.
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
    Array,  // and one more for each further PelemayElement
  };

  Memory(TypedBuilder& out, const Signature& signature);

  // Code with every path takes five times as long as code for the few that a site's data needs.
  // So the profiling kernel notes each path that it takes, and the others have only those.
  Typed path(Path which, const TypedBuilder::Lazy& then);
  // The path of an array whose type is `type`. `then` is also given that type, if it is known.
  Typed array_path(Value type, const std::function<Typed(std::optional<int>)>& then);

  // Typed values.
  Value word(Wide value) { return out_.constant(ir::Type::I64, value); }
  Value equals(Value a, Wide b) { return out_.apply(ir::Op::Equal, {a, word(b)}); }
  Value masked_equals(Value a, Wide mask, Wide b) {
    return equals(out_.apply(ir::Op::And, {a, word(mask)}), b);
  }
  Value load(Value address, Wide words = 0) {
    return out_.make(ir::Op::Load, ir::Type::I64, {address}, words);
  }
  Value offset(Value address, Value bytes) { return out_.apply(ir::Op::Add, {address, bytes}); }
  Value indexed(Value address, Value index, int shift);
  Value context(size_t field_offset);
  Value and_then(Value test, const std::function<Value()>& next);
  Typed integer(Value bits);
  Typed wide_integer(const Cell& halves);
  Typed boolean(Value truth) { return out_.only(Kind::Boolean, truth); }

  // Terms, by their bits.
  Typed term(Value bits);
  Value bits_of(const Typed& value);
  Value atom_bits(const Typed& value);
  Value term_is(PelemayClass what, Value bits);
  Typed term_head(Value bits) { return part_of_cell(pelemay_head, bits); }
  Typed term_tail(Value bits) { return part_of_cell(pelemay_tail, bits); }
  Typed term_tuple_size(Value bits);
  Typed term_field(Value bits, Value index);
  // Gives what `found` or `missing` does.
  Typed term_lookup(const Typed& map, const Typed& key,
                    const std::function<Typed(const Typed&)>& found,
                    const std::function<Typed()>& missing);

  // The value as a number if it is one. Anything else that is no scalar becomes some atom.
  Typed opened(const Typed& value);

  // A term as a float or a small integer if it is one, and otherwise as it is.
  Typed as_word_or_term(Value bits);

  // Cells. A loose one is for a runtime call, and a kept one for memory.
  Cell loose(const Typed& value);
  Cell kept(const Typed& value);
  Typed from_loose(const Cell& cell, KindSet kinds = kLooseKinds);
  Typed object(Value word) { return out_.only(Kind::Object, word); }
  Typed from_kept(const Cell& cell, KindSet kinds = kLooseKinds);
  Cell load_cell(Value address, int index = 0);
  void store_cell(Value address, int index, const Cell& cell);
  Value address_of(Value object);
  // A list, as a term or an object.
  Typed materialise_list(const Typed& value);
  Value new_object(PelemayObjectTag tag, const std::vector<Cell>& cells);

  Cell call(PelemayRuntimeCall runtime_call, const std::vector<Cell>& operands);
  Cell plain(Value bits) { return {word(PELEMAY_INTEGER), bits}; }
  Cell of_term(Value bits) { return {word(PELEMAY_TERM), bits}; }

  // Puts a bitstring that is held as its parts in memory, and gives its object.
  std::function<Value(const Aggregate&)> materialise_bits;

  // How many calls so far may allocate.
  [[nodiscard]] int allocations() const { return allocations_; }

 private:
  Typed part_of_cell(PelemayRuntimeCall part, Value bits);
  [[nodiscard]] bool has_path(Path which) const {
    return profile_.empty() ||
           (profile_.at(out_.location().origin) >> static_cast<unsigned>(which) & 1) != 0;
  }
  void note(Value profile);
  Typed open_term(Value bits, bool wide, const TypedBuilder::Lazy& other);
  Typed by_tag(const Cell& cell, KindSet kinds, const TypedBuilder::Lazy& otherwise);
  Value header_has(Value bits, Wide mask, Value tag);
  Cell new_handle(Value bits);
  Value new_cells(size_t count);
  Cell integer_cell(Value integer);
  Value materialise(const Aggregate& aggregate);
  Cell choose(Value test, const std::function<Cell()>& then,
              const std::function<Cell()>& otherwise);
  Cell to_cell(const Typed& value, const std::function<Cell(Value bits)>& of_bits);

  TypedBuilder& out_;
  bool portable_;
  const std::vector<uint32_t>& profile_;
  int allocations_ = 0;
};

}  // namespace pelemay
