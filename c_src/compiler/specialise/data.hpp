// Elixir's lists, tuples, maps and ranges, wherever a program holds them: in a term, in an object,
// or as a shape.
#pragma once

#include "compiler/specialise/arithmetic.hpp"
#include "compiler/specialise/bitstrings.hpp"

namespace pelemay {

class Data {
 public:
  using Value = ir::Value;

  Data(PartsBuilder& out, Memory& memory, Arithmetic& arithmetic, Bitstrings& bits)
      : out_(out), memory_(memory), arithmetic_(arithmetic), bits_(bits) {}

  // These give a Bool. `number` gives its operand opened, and is called only if that is needed.
  using Opener = std::function<Parts(size_t operand)>;
  Value is(PelemayClass what, const Parts& value);
  Value is_kind(KindSet kinds, const Parts& value, const Opener& number);
  Value is_range(const Parts& value);
  Value has_next(const Parts& items);
  // Same, Equal, Less or LessEqual.
  Value compare(ir::Op op, const Parts& a, const Parts& b, const Opener& number);

  Parts unboxed(const Parts& value, ir::Use use);

  Parts tuple(std::vector<Parts> fields);
  Parts tuple_size(const Parts& tuple);
  Parts field(const Parts& tuple, Value index);

  Parts lookup(const Parts& map, const Parts& key);
  // `changes` has a key, which is a constant atom, before each value.
  Parts update(const Parts& map, std::span<const Parts> changes);

  Parts range(const Parts& first, const Parts& last, const Parts& step);
  Parts range_field(const Parts& range, size_t index);
  Parts window(const Parts& list, const Parts& count);
  Parts empty_list();
  Parts cons(const Parts& head, const Parts& tail);
  Parts items(const Parts& enumerable, int visitor);
  Parts head(const Parts& items);
  Parts tail(const Parts& items);
  Parts skip_elements(const Parts& array, Value count);

  struct ListBuilder {
    Value first;
    // Variables.
    Value free;
    Value last;
  };
  ListBuilder start_list();
  void append(const ListBuilder& list, const Parts& element);
  Parts end_list(const ListBuilder& list, const Parts& tail);

  Parts runtime_call(PelemayRuntimeCall runtime_call, const std::vector<Parts>& operands);

 private:
  Value has_next_cell_or_step(const Parts& items);
  Parts with_field(const Parts& tuple, const Parts& index, const Parts& value);
  Parts only_integer(const Parts& value);
  Value same_as_atom(const Parts& value, const Parts& atom);
  Value compare_others(ir::Op op, const Parts& a, const Parts& b);
  Parts lookup_in_record(const Shaped& record, const Parts& key, size_t from);
  Parts entry(bool found, const Parts& value);

  PartsBuilder& out_;
  Memory& memory_;
  Arithmetic& arithmetic_;
  Bitstrings& bits_;
};

}  // namespace pelemay
