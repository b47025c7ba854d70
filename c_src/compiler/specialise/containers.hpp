// Containers builds the operations on Elixir's lists, tuples, maps and ranges. A program may hold
// one as a term of the VM or as an aggregate.
#pragma once

#include "compiler/specialise/arithmetic.hpp"
#include "compiler/specialise/bitstrings.hpp"

namespace pelemay {

class Containers {
 public:
  using Value = ir::Value;

  Containers(TypedBuilder& out, Memory& memory, Arithmetic& arithmetic, Bitstrings& bits)
      : out_(out), memory_(memory), arithmetic_(arithmetic), bits_(bits) {}

  // These tests return a Bool. An Opener opens an operand as a number, if that is needed.
  using Opener = std::function<Typed(size_t operand)>;
  Value is(PelemayClass what, const Typed& value);
  Value is_kind(KindSet kinds, const Typed& value, const Opener& number);
  Value has_next(const Typed& items);
  // `op` is Same, Equal, Less or LessEqual.
  Value compare(ir::Op op, const Typed& a, const Typed& b, const Opener& number);

  Typed unboxed(const Typed& value, ir::Use use);
  Typed tuple_size(const Typed& tuple);
  Typed field(const Typed& tuple, Value index);
  Typed lookup(const Typed& map, const Typed& key);
  // `changes` has a key, which is a constant atom, before each value.
  Typed update(const Typed& map, std::span<const Typed> changes);
  Typed runtime_call(PelemayRuntimeCall runtime_call, const std::vector<Typed>& operands);

  // The rest, and `has_next`, are in containers_lists.cpp.
  Typed range(const Typed& first, const Typed& last, const Typed& step);
  Typed range_field(const Typed& range, size_t index);
  Typed window(const Typed& list, Value count);
  Typed cons(const Typed& head, const Typed& tail);
  Typed items(const Typed& enumerable, int visitor);
  Typed head(const Typed& items);
  Typed tail(const Typed& items);

  // These are the variables of a list that is built forwards.
  struct ListBuilder {
    Value segment;      // a cell whose head is the segment before, and whose tail has the elements
    Value last;         // the address of the segment's last cell
    Value collections;  // the context's count when the segment began
  };
  ListBuilder start_list();
  void append(const ListBuilder& list, const Typed& element);
  Typed end_list(const ListBuilder& list, const Typed& tail);

 private:
  Typed with_field(const Typed& tuple, const Typed& index, const Typed& value);
  Value same_as_atom(const Typed& value, const Typed& atom);
  Typed lookup_in_record(const Aggregate& record, const Typed& key, size_t from);
  Typed entry(bool found, const Typed& value);
  // `holder_and_state` gives a map as the runtime calls take it, and `map_from` takes one back.
  ir::Values holder_and_state(const Typed& map);
  Typed map_from(PelemayRuntimeCall runtime_call, ir::Values operands);
  void link(const ListBuilder& list, const Lazy<Value>& tail);

  TypedBuilder& out_;
  Memory& memory_;
  Arithmetic& arithmetic_;
  Bitstrings& bits_;
};

}  // namespace pelemay
