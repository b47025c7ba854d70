// A builder for code over Elixir values, in which the standard library is defined.
#pragma once

#include "ir/builder.hpp"
#include "ir/kinds.hpp"

namespace pelemay {

class TermBuilder : public ir::Builder {
 public:
  using Value = ir::Value;
  using Lazy = std::function<Value()>;

  Value box(Value typed) { return make(ir::Op::Box, ir::Type::Term, {typed}); }
  Value integer(Wide value) { return box(constant(ir::Type::Int, value)); }
  Value atom(int index) { return make(ir::Op::Atom, ir::Type::Term, {}, index); }
  Value raise() { return make(ir::Op::Raise, ir::Type::Term); }

  // These give a Bool.
  Value is(KindSet kinds, Value term) { return apply(ir::Op::IsKind, {term}, kinds.bits()); }
  Value same(Value a, Value b) { return apply(ir::Op::Same, {a, b}); }
  Value is_true(Value term) { return same(term, atom(kTrueAtom)); }
  Value is_zero(Value term) { return same(term, integer(0)); }
  Value is_negative(Value term) { return apply(ir::Op::Less, {term, integer(0)}); }

  Value choose(Value test, const Lazy& then, const Lazy& otherwise) {
    return branch(
        test, [&] { return ir::Values{then()}; }, [&] { return ir::Values{otherwise()}; })[0];
  }
  Value pick(Value test, Value then, Value otherwise) {
    return choose(test, [=] { return then; }, [=] { return otherwise; });
  }
  Value raise_unless(Value test, const Lazy& then) {
    return choose(test, then, [this] { return raise(); });
  }

  // Folds over a list or range, from the left.
  Value fold(Value source, Value start, const std::function<Value(Value element, Value)>& step) {
    open();
    const Value element = parameter(ir::Type::Term);
    const Value state = parameter(ir::Type::Term);
    std::vector<ir::Region> body;
    body.push_back(close({step(element, state)}));
    return nest(ir::Op::Loop, {source, start}, std::move(body))[0];
  }
};

}  // namespace pelemay
