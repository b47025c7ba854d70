// This file has term order and `===`, for numbers, terms, objects and handles in any mix.
#include <cmath>

#include "runtime/builtins/term_cost.hpp"
#include "runtime/builtins/walk.hpp"

namespace pelemay::runtime {
namespace {

template <typename Number>
int order_of_numbers(Number a, Number b) {
  return (a > b ? 1 : 0) - (a < b ? 1 : 0);
}

// `by_parts` compares two tuples or two lists part by part, and returns the first result of
// `differ` that is not 0. It returns nothing unless both values have one of those types.
template <typename Differ>
std::optional<int> by_parts(Execution& execution, Cell a, Cell b, const Differ& differ) {
  const auto left = size_of_tuple(execution, a);
  const auto right = left ? size_of_tuple(execution, b) : std::nullopt;
  if (right) {
    int order = order_of_numbers(*left, *right);
    for (int64_t i = 0; order == 0 && i < *left; ++i) {
      order = differ(builtins::field(execution, a, integer_cell(i)),
                     builtins::field(execution, b, integer_cell(i)));
    }
    return order;
  }

  bool moved = false;
  for (Uncons x = uncons(execution, a), y = uncons(execution, b); x.is_cell && y.is_cell;
       x = uncons(execution, a), y = uncons(execution, b)) {
    if (const int order = differ(x.first, y.first); order != 0) return order;
    a = x.rest;
    b = y.rest;
    moved = true;
  }
  return moved ? std::optional(differ(a, b)) : std::nullopt;
}

// An object compares with a term of another type just as any value of its type does, so a small
// term can stand in for it.
Term stand_in(Execution& execution, Cell value, Cell other) {
  const bool both_maps =
      value.tag == PELEMAY_OBJECT && (value.word & PELEMAY_RECORD) != 0 &&
      (other.tag == PELEMAY_OBJECT
           ? (other.word & PELEMAY_RECORD) != 0
           : other.tag == PELEMAY_TERM && enif_is_map(execution.env, other.word) != 0);
  if (value.tag != PELEMAY_OBJECT || both_maps || is_object(value, PELEMAY_BITS) ||
      is_object(value, PELEMAY_BIG))
    return small_term(execution, value);
  execution.garbage_bytes += 32;
  if (is_object(value, PELEMAY_LIST))
    return enif_make_list1(execution.env, execution.facts.empty_list);
  return is_object(value, PELEMAY_TUPLE) ? enif_make_tuple(execution.env, 0)
                                         : enif_make_new_map(execution.env);
}

// The VM reads no more of two terms than either has, so one of them tells how long it may take.
[[gnu::always_inline]] inline int in_the_vm(Execution& execution, int (*comparison)(Term, Term),
                                            Term a, Term b) {
  if (is_plainly_cheap(execution, b)) return comparison(a, b);
  return counted(execution, a, [=] { return comparison(a, b); });
}

bool same_within(const Walk& walk, Cell a, Cell b) {
  Execution& execution = walk.execution;
  a = execution.loosen(a);
  b = execution.loosen(b);
  if (a.tag == b.tag && a.word == b.word) return true;
  if (a.tag == PELEMAY_TERM && b.tag == PELEMAY_TERM)
    return in_the_vm(execution, enif_is_identical, a.word, b.word) != 0;

  a = unbox(execution, a);
  b = unbox(execution, b);
  if (is_number(a) || is_number(b)) {
    const bool zeros =
        a.tag == PELEMAY_FLOAT && b.tag == PELEMAY_FLOAT && as_float(a) == as_float(b);
    if (zeros && !execution.facts.zeros_are_distinct) return true;
    return a.tag == b.tag && a.word == b.word;
  }
  const auto differ = [&](Cell x, Cell y) { return same_within(walk.deeper(), x, y) ? 0 : 1; };
  if (const auto order = by_parts(execution, a, b, differ)) return *order == 0;
  if (is_object(a, PELEMAY_LIST) || is_object(b, PELEMAY_LIST)) return false;
  return !is_object(a, PELEMAY_TUPLE) && !is_object(b, PELEMAY_TUPLE) &&
         in_the_vm(execution, enif_is_identical, stand_in(execution, a, b),
                   stand_in(execution, b, a)) != 0;
}

// `zeros_agree` tells whether two values that the VM takes for the same also have zeros of the same
// sign.
bool zeros_agree(const Walk& walk, Cell a, Cell b) {
  Execution& execution = walk.execution;
  a = unbox(execution, a);
  b = unbox(execution, b);
  if (a.tag == b.tag && a.word == b.word) return true;
  if (is_number(a)) return false;
  const auto differ = [&](Cell x, Cell y) { return zeros_agree(walk.deeper(), x, y) ? 0 : 1; };
  if (const auto order = by_parts(execution, a, b, differ)) return *order == 0;
  if (is_object(a, PELEMAY_BITS) || is_object(a, PELEMAY_BIG)) return true;

  const Term left = small_term(execution, a);
  if (enif_is_map(execution.env, left) == 0) return !is_opaque(execution.env, left);
  const size_t start = execution.held.size();
  const size_t count = walk.hold_entries(left);
  bool agree = walk.hold_entries(small_term(execution, b)) == count;
  for (size_t i = start; agree && i < start + count; ++i)
    agree = differ(term_cell(execution.held[i]), term_cell(execution.held[i + count])) == 0;
  execution.held.resize(start);
  return agree;
}

int order_within(const Walk& walk, Cell a, Cell b) {
  Execution& execution = walk.execution;
  a = unbox(execution, a);
  b = unbox(execution, b);
  if (a.tag == b.tag && a.word == b.word) return 0;
  if (a.tag == PELEMAY_INTEGER && b.tag == PELEMAY_INTEGER)
    return order_of_numbers(as_integer(a), as_integer(b));
  if (a.tag == PELEMAY_FLOAT && b.tag == PELEMAY_FLOAT)
    return order_of_numbers(as_float(a), as_float(b));
  if (is_number(a) != is_number(b)) {
    if (!is_wide_integer(execution, is_number(a) ? b : a)) return is_number(a) ? -1 : 1;
  } else if (is_number(a)) {
    const auto real = [](Cell x) {
      return x.tag == PELEMAY_FLOAT ? as_float(x) : static_cast<double>(as_integer(x));
    };
    if (real(a) != real(b) || std::fabs(real(a)) < 0x1p53)
      return order_of_numbers(real(a), real(b));
  } else if (a.tag == PELEMAY_OBJECT || b.tag == PELEMAY_OBJECT) {
    const auto differ = [&](Cell x, Cell y) { return order_within(walk.deeper(), x, y); };
    if (const auto order = by_parts(execution, a, b, differ)) return *order;
  }
  return order_of_numbers(
      in_the_vm(execution, enif_compare, stand_in(execution, a, b), stand_in(execution, b, a)), 0);
}

}  // namespace

bool are_same(Execution& execution, Cell a, Cell b) { return same_within(Walk(execution), a, b); }

bool are_interchangeable(Execution& execution, Cell a, Cell b) {
  const Cell x = unbox(execution, a);
  const Cell y = unbox(execution, b);
  if (x.tag == y.tag && x.word == y.word) return true;
  if (is_number(x) || !are_same(execution, x, y)) return false;
  return execution.facts.zeros_are_distinct || zeros_agree(Walk(execution), x, y);
}

int order_of(Execution& execution, Cell a, Cell b) { return order_within(Walk(execution), a, b); }

namespace builtins {

Cell same(Execution& execution, Cell a, Cell b) {
  execution.count(costs::kSame);
  return integer_cell(are_same(execution, a, b) ? 1 : 0);
}

Cell compare(Execution& execution, Cell a, Cell b) {
  execution.count(costs::kCompare);
  return integer_cell(order_of(execution, a, b));
}

}  // namespace builtins
}  // namespace pelemay::runtime
