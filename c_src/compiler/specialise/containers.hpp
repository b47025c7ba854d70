// Elixir's lists, tuples, maps and ranges, wherever a program holds them: in a term, in an object,
// or as a shape.
#pragma once

#include "compiler/specialise/arithmetic.hpp"
#include "compiler/specialise/bitstrings.hpp"

namespace pelemay {

class Containers {
 public:
  using Value = ir::Value;

  Containers(TypedBuilder& out, Memory& memory, Arithmetic& arithmetic, Bitstrings& bits)
      : out_(out), memory_(memory), arithmetic_(arithmetic), bits_(bits) {}

  // These give a Bool. `number` gives its operand opened, and is called only if that is needed.
  using Opener = std::function<Typed(size_t operand)>;
  Value is(PelemayClass what, const Typed& value);
  Value is_kind(KindSet kinds, const Typed& value, const Opener& number);
  Value is_range(const Typed& value);
  Value has_next(const Typed& items);
  // Same, Equal, Less or LessEqual.
  Value compare(ir::Op op, const Typed& a, const Typed& b, const Opener& number);

  Typed unboxed(const Typed& value, ir::Use use);

  Typed tuple(std::vector<Typed> fields);
  Typed tuple_size(const Typed& tuple);
  Typed field(const Typed& tuple, Value index);

  Typed lookup(const Typed& map, const Typed& key);
  // `changes` has a key, which is a constant atom, before each value.
  Typed update(const Typed& map, std::span<const Typed> changes);

  Typed range(const Typed& first, const Typed& last, const Typed& step);
  Typed range_field(const Typed& range, size_t index);
  Typed window(const Typed& list, const Typed& count);
  Typed empty_list();
  Typed cons(const Typed& head, const Typed& tail);
  Typed items(const Typed& enumerable, int visitor);
  Typed head(const Typed& items);
  Typed tail(const Typed& items);
  Typed skip_elements(const Typed& array, Value count);

  struct ListBuilder {
    Value first;
    // Variables.
    Value free;
    Value last;
  };
  ListBuilder start_list();
  void append(const ListBuilder& list, const Typed& element);
  Typed end_list(const ListBuilder& list, const Typed& tail);

  Typed runtime_call(PelemayRuntimeCall runtime_call, const std::vector<Typed>& operands);

 private:
  Value has_next_cell_or_step(const Typed& items);
  Typed with_field(const Typed& tuple, const Typed& index, const Typed& value);
  Typed only_integer(const Typed& value);
  Value same_as_atom(const Typed& value, const Typed& atom);
  Value compare_others(ir::Op op, const Typed& a, const Typed& b);
  Typed lookup_in_record(const Aggregate& record, const Typed& key, size_t from);
  Typed entry(bool found, const Typed& value);

  TypedBuilder& out_;
  Memory& memory_;
  Arithmetic& arithmetic_;
  Bitstrings& bits_;
};

}  // namespace pelemay
