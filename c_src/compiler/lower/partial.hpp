// Lowering is partial evaluation, and a Partial is what an expression evaluates to. Functions and
// pipelines exist only at compile time: a function is inlined where it is called, and a pipeline's
// loop is built where it is consumed.
#pragma once

#include <variant>

#include "compiler/lower/fusion.hpp"

namespace pelemay {

struct Partial;
using Partials = std::vector<Partial>;
using Inliner = std::function<Partial(Partials arguments)>;

struct Closure {
  const Node* code = nullptr;
  size_t arity = 0;
  Inliner call;
  // For a `fn` with one clause, `part` evaluates a subexpression in place of the whole body.
  std::function<Partial(const Node&, Partials)> part;
  size_t serial = 0;  // Each `fn` that is evaluated gets the next number. A named function has 0.
};

struct Partial {
  // The last alternative is a list that is written out in the code.
  using Content = std::variant<ir::Value, Closure, Sequence, Partials>;

  Partial(ir::Value value = {}) : is(value) {}
  Partial(Content content) : is(std::move(content)) {}

  template <typename As>
  [[nodiscard]] const As* as() const {
    return std::get_if<As>(&is);
  }
  [[nodiscard]] bool is_eager() const { return as<Sequence>() != nullptr && as<Sequence>()->eager; }

  Content is;
  int line = 0;
};

// `force` builds the value at run time. It throws Refusal for a function or a lazy stream.
ir::Value force(ElixirBuilder& out, const Partial& partial);
ir::Values force_each(ElixirBuilder& out, const Partials& elements);
// `discard` builds the code of a value that is not used, because that code may raise.
void discard(ElixirBuilder& out, const Partial& partial);
// `visitor` is as for ElixirBuilder::items.
Sequence to_sequence(ElixirBuilder& out, const Partial& partial, std::string_view visitor);

}  // namespace pelemay
