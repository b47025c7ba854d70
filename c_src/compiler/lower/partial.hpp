// What an expression is while it is being lowered. Functions and pipelines are not values yet: a
// function is inlined where it is called, and a pipeline's loop is made around whatever consumes
// it. That is how stages fuse.
#pragma once

#include <variant>

#include "compiler/ast/ast.hpp"
#include "compiler/lower/elixir_builder.hpp"

namespace pelemay {

struct Sink {
  // Called once, to make the code that runs for each element.
  std::function<void(ir::Value)> take;
  // Variables. Once one of them is true, no more elements are wanted.
  ir::Values stops;
};

struct Sequence;

// Stages that keep no state, and so can run on each part of their source by itself.
struct Split {
  ir::Value source;  // a list, {first, last, step}, an array or a bitstring
  std::function<Sequence(ir::Value part)> over;
  int64_t stride = 0;    // the bits of an element of a bitstring
  bool is_made = false;  // its source is a list that one thread would not have made
  bool is_possible = true;
  std::vector<const void*> places;  // of the stages
};

struct Sequence {
  std::function<void(const Sink&)> run;
  // The list from an Enum function, which has been through every element whoever stops early.
  bool eager = false;
  // It is eager, or has an eager stage in it, which may raise even if nothing is taken from it.
  bool must_run = false;
  bool endless = false;
  // If set, makes the code of its source instead of `run`. `place` is that of its last stage.
  std::function<Split()> split;
  const void* place = nullptr;
  // If set, gives how many elements it has, without running it.
  std::function<ir::Value()> length;
};

struct Partial;

struct Closure {
  const Node* code = nullptr;
  size_t arity = 0;
  std::function<Partial(std::vector<Partial>)> call;
  // Of a `fn` with one clause: gives a part of its body instead of the whole.
  std::function<Partial(const Node&, std::vector<Partial>)> part;
  // Counts the closures in the order that they are made. 0 for a function that is named.
  size_t serial = 0;
};

struct Partial {
  // The last is a list that is written out.
  std::variant<ir::Value, Closure, Sequence, std::vector<Partial>> is;
  int line = 0;

  template <typename As>
  [[nodiscard]] const As* as() const {
    return std::get_if<As>(&is);
  }
};

using WrittenList = std::vector<Partial>;
WrittenList written_list(const ir::Values& elements);
ir::Values force_each(ElixirBuilder& out, const WrittenList& elements);

// Throws Refusal for a function or a lazy stream.
ir::Value force(ElixirBuilder& out, const Partial& partial);
// For a value that is not used, but may raise.
void discard(ElixirBuilder& out, const Partial& partial);
// `visitor` is as for ElixirBuilder::items.
Sequence to_sequence(ElixirBuilder& out, const Partial& partial, std::string_view visitor);

Split split_of_items(ElixirBuilder& out, ir::Value enumerable, std::string_view visitor);

// Makes the loop of a sequence.
void each(ElixirBuilder& out, const Sequence& sequence, const Sink& sink);
// The sequence of a list's or a range's elements.
Sequence walk(ElixirBuilder& out, ir::Value items);
// A Bool.
ir::Value still_wanted(ElixirBuilder& out, const ir::Values& stops);
ir::Value collect(ElixirBuilder& out, const Sequence& sequence, ir::Value tail);

}  // namespace pelemay
