// This file has term order and `===`. The VM compares all but the commonest terms.
#include "runtime/builtins/term_cost.hpp"
#include "runtime/builtins/walk.hpp"

namespace pelemay::runtime {
namespace {

using T = InlineTerms;

template <typename Number>
int order_of_numbers(Number a, Number b) {
  return (a > b ? 1 : 0) - (a < b ? 1 : 0);
}

// The VM reads no more of two terms than either has, so one of them tells how long it may take.
int in_the_vm(Execution& execution, int (*comparison)(Term, Term), Term a, Term b) {
  if (is_plainly_cheap(execution, b)) return comparison(a, b);
  return counted(execution, a, [=] { return comparison(a, b); });
}

// `first_difference` narrows two short tuples of one size to the first fields that are not the same
// word, if both are immediate. If there are no such fields, it makes the two terms one.
void first_difference(Term& a, Term& b) {
  constexpr size_t kShort = 8;
  if (!T::is_tuple(a) || T::header_of(a) != T::header_of(b) || T::fields(a).size() > kShort) return;
  const auto [x, y] = std::ranges::mismatch(T::fields(a), T::fields(b));
  if (x == T::fields(a).end()) {
    a = b;
  } else if (T::is_immediate(*x) && T::is_immediate(*y)) {
    a = *x;
    b = *y;
  }
}

// `zeros_agree` tells whether two terms that the VM takes for the same also have zeros of the same
// sign.
bool zeros_agree(const Walk& walk, Term a, Term b) {
  Execution& execution = walk.execution;
  const auto agree = [&](Term x, Term y) { return zeros_agree(walk.deeper(), x, y); };
  for (; a != b && T::is_cell(a); a = T::tail(a), b = T::tail(b)) {
    if (!agree(T::head(a), T::head(b))) return false;
  }
  if (a == b) return true;
  if (T::is_float(a)) return T::words(a)[1] == T::words(b)[1];
  if (T::is_tuple(a)) return std::ranges::equal(T::fields(a), T::fields(b), agree);
  if (enif_is_map(execution.env, a) == 0) return !is_opaque(execution.env, a);

  const size_t start = execution.held.size();
  const size_t count = walk.hold_entries(a);
  bool all = walk.hold_entries(b) == count;
  for (size_t i = start; all && i < start + count; ++i)
    all = agree(execution.held[i], execution.held[i + count]);
  execution.held.resize(start);
  return all;
}

}  // namespace

bool are_same(Execution& execution, Term a, Term b) {
  first_difference(a, b);
  if (a == b || T::is_immediate(a) || T::is_immediate(b)) return a == b;
  return in_the_vm(execution, enif_is_identical, a, b) != 0;
}

bool are_interchangeable(Execution& execution, Term a, Term b) {
  return are_same(execution, a, b) &&
         (execution.facts.zeros_are_distinct || zeros_agree(Walk(execution), a, b));
}

int order_of(Execution& execution, Term a, Term b) {
  first_difference(a, b);
  if (a == b) return 0;
  if (T::is_small_integer(a & b)) return order_of_numbers(T::value_of(a), T::value_of(b));
  if (T::is_float(a) && T::is_float(b)) return order_of_numbers(T::real_of(a), T::real_of(b));
  return order_of_numbers(in_the_vm(execution, enif_compare, a, b), 0);
}

namespace builtins {

Pair same(Execution& execution, Term a, Term b) {
  execution.count(costs::kSame);
  return are_same(execution, a, b) ? 1 : 0;
}

Pair compare(Execution& execution, Term a, Term b) {
  execution.count(costs::kCompare);
  return static_cast<Word>(order_of(execution, a, b));
}

}  // namespace builtins
}  // namespace pelemay::runtime
