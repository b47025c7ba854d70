// Term order, `===` and hashes, for numbers, terms and objects in any mix. They also take handles.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "nif/programs/services.hpp"

namespace pelemay::nif {
namespace {

bool is_number(Cell value) { return value.tag <= PELEMAY_FLOAT; }

bool is_wide_integer(Machine& machine, Cell value) {
  return is_object(value, PELEMAY_BIG) ||
         (value.tag == PELEMAY_TERM && enif_is_number(machine.env, value.word) != 0);
}

template <typename Number>
int order_of_numbers(Number a, Number b) {
  return (a > b ? 1 : 0) - (a < b ? 1 : 0);
}

void go_deeper(Machine& machine, int depth) {
  if (depth > kDeepest) machine.give_up(Obstacle::TooDeep);
}

// What `differ` gives for the first parts of two tuples or two lists for which it is not 0. Empty
// if the two are not both of one of those types.
template <typename Differ>
std::optional<int> by_parts(Machine& machine, Cell a, Cell b, const Differ& differ) {
  const auto left = size_of_tuple(machine, a);
  const auto right = left ? size_of_tuple(machine, b) : std::nullopt;
  if (right) {
    int order = order_of_numbers(*left, *right);
    for (int64_t i = 0; order == 0 && i < *left; ++i) {
      order = differ(service::field(machine, a, integer_cell(i)),
                     service::field(machine, b, integer_cell(i)));
    }
    return order;
  }

  bool moved = false;
  for (Split x = split(machine, a), y = split(machine, b); x.is_cell && y.is_cell;
       x = split(machine, a), y = split(machine, b)) {
    if (const int order = differ(x.first, y.first); order != 0) return order;
    a = x.rest;
    b = y.rest;
    moved = true;
  }
  return moved ? std::optional(differ(a, b)) : std::nullopt;
}

// What an object is, against a term of another type, shows in any object of its own type.
Term stand_in(Machine& machine, Cell value, Cell other) {
  const bool both_maps =
      value.tag == PELEMAY_OBJECT && (value.word & PELEMAY_RECORD) != 0 &&
      (other.tag == PELEMAY_OBJECT
           ? (other.word & PELEMAY_RECORD) != 0
           : other.tag == PELEMAY_TERM && enif_is_map(machine.env, other.word) != 0);
  if (value.tag != PELEMAY_OBJECT || both_maps || is_object(value, PELEMAY_BITS) ||
      is_object(value, PELEMAY_BIG))
    return small_term(machine, value);
  machine.litter += 32;
  if (is_object(value, PELEMAY_LIST)) return enif_make_list1(machine.env, machine.facts.empty_list);
  return is_object(value, PELEMAY_TUPLE) ? enif_make_tuple(machine.env, 0)
                                         : enif_make_new_map(machine.env);
}

bool same_encoding(Machine& machine, Cell a, Cell b) {
  if (a.tag == PELEMAY_TERM && enif_is_binary(machine.env, a.word) != 0) return true;
  const std::array terms = {small_term(machine, a), small_term(machine, b)};
  std::array<ErlNifBinary, 2> bytes{};
  const bool encoded = enif_term_to_binary(machine.env, terms[0], bytes.data()) != 0 &&
                       enif_term_to_binary(machine.env, terms[1], &bytes[1]) != 0;
  const bool same = encoded && std::ranges::equal(std::span(bytes[0].data, bytes[0].size),
                                                  std::span(bytes[1].data, bytes[1].size));
  for (ErlNifBinary& each : bytes) {
    if (each.data != nullptr) enif_release_binary(&each);
  }
  return same;
}

// As `hash_of_number` does, for one inside a map. Only a small map's iterator owns no memory.
void give_up_on_minus_zero(Machine& machine, Term term, int depth) {
  constexpr size_t kLargestSmallMap = 32;
  size_t size = 0;
  if (enif_get_map_size(machine.env, term, &size) == 0) return;
  if (size > kLargestSmallMap) machine.give_up(Obstacle::TooDeep);
  ErlNifMapIterator entries;
  enif_map_iterator_create(machine.env, term, &entries, ERL_NIF_MAP_ITERATOR_FIRST);
  for (Term key = 0, value = 0;
       enif_map_iterator_get_pair(machine.env, &entries, &key, &value) != 0;
       enif_map_iterator_next(machine.env, &entries)) {
    for (const Term part : {key, value}) {
      if (!machine.is_immediate(part)) hash_of(machine, term_cell(part), depth + 1);
    }
  }
  enif_map_iterator_destroy(machine.env, &entries);
}

}  // namespace

bool are_same(Machine& machine, Cell a, Cell b, int depth) {
  go_deeper(machine, depth);
  a = machine.loosen(a);
  b = machine.loosen(b);
  if (a.tag == b.tag && a.word == b.word) return true;
  if (a.tag == PELEMAY_TERM && b.tag == PELEMAY_TERM) return enif_is_identical(a.word, b.word) != 0;

  a = opened(machine, a);
  b = opened(machine, b);
  if (is_number(a) || is_number(b)) {
    const bool zeros =
        a.tag == PELEMAY_FLOAT && b.tag == PELEMAY_FLOAT && as_float(a) == as_float(b);
    if (zeros && !machine.facts.zeros_are_distinct) return true;
    return a.tag == b.tag && a.word == b.word;
  }
  const auto differ = [&](Cell x, Cell y) { return are_same(machine, x, y, depth + 1) ? 0 : 1; };
  if (const auto order = by_parts(machine, a, b, differ)) return *order == 0;
  if (is_object(a, PELEMAY_LIST) || is_object(b, PELEMAY_LIST)) return false;
  return enif_is_identical(stand_in(machine, a, b), stand_in(machine, b, a)) != 0 &&
         !is_object(a, PELEMAY_TUPLE) && !is_object(b, PELEMAY_TUPLE);
}

bool are_interchangeable(Machine& machine, Cell a, Cell b) {
  const Cell x = opened(machine, a);
  const Cell y = opened(machine, b);
  if (x.tag == y.tag && x.word == y.word) return true;
  if (is_number(x) || !are_same(machine, x, y)) return false;
  return machine.facts.zeros_are_distinct || same_encoding(machine, x, y);
}

int order_of(Machine& machine, Cell a, Cell b, int depth) {
  go_deeper(machine, depth);
  a = opened(machine, a);
  b = opened(machine, b);
  if (a.tag == b.tag && a.word == b.word) return 0;
  if (a.tag == PELEMAY_INTEGER && b.tag == PELEMAY_INTEGER)
    return order_of_numbers(as_integer(a), as_integer(b));
  if (a.tag == PELEMAY_FLOAT && b.tag == PELEMAY_FLOAT)
    return order_of_numbers(as_float(a), as_float(b));
  if (is_number(a) != is_number(b)) {
    if (!is_wide_integer(machine, is_number(a) ? b : a)) return is_number(a) ? -1 : 1;
  } else if (is_number(a)) {
    const auto real = [](Cell x) {
      return x.tag == PELEMAY_FLOAT ? as_float(x) : static_cast<double>(as_integer(x));
    };
    if (real(a) != real(b) || std::fabs(real(a)) < 0x1p53)
      return order_of_numbers(real(a), real(b));
  } else if (a.tag == PELEMAY_OBJECT || b.tag == PELEMAY_OBJECT) {
    const auto differ = [&](Cell x, Cell y) { return order_of(machine, x, y, depth + 1); };
    if (const auto order = by_parts(machine, a, b, differ)) return *order;
  }
  return order_of_numbers(enif_compare(stand_in(machine, a, b), stand_in(machine, b, a)), 0);
}

uint64_t hash_of(Machine& machine, Cell value, int depth) {
  value = opened(machine, value);
  if (is_number(value)) return hash_of_number(machine, value);
  go_deeper(machine, depth);

  uint64_t hash = 0;
  if (Split cell = split(machine, value); cell.is_cell) {
    for (; cell.is_cell; cell = split(machine, value)) {
      const Cell first = opened(machine, cell.first);
      hash = mix(hash + 1, is_number(first) ? hash_of_number(machine, first)
                                            : hash_of(machine, first, depth + 1));
      value = cell.rest;
    }
    return is_empty_list(machine, value) ? hash : mix(hash, hash_of(machine, value, depth + 1));
  }
  if (const auto size = size_of_tuple(machine, value)) {
    for (int64_t i = 0; i < *size; ++i) {
      hash = mix(hash + 1,
                 hash_of(machine, service::field(machine, value, integer_cell(i)), depth + 1));
    }
    return hash;
  }

  const Term term = small_term(machine, value);
  if (enif_is_atom(machine.env, term) != 0) return mix(0, term);
  ErlNifBinary text;
  if (enif_inspect_binary(machine.env, term, &text) != 0) return XXH3_64bits(text.data, text.size);
  if (!machine.facts.zeros_are_distinct) give_up_on_minus_zero(machine, term, depth);
  return mix(0, enif_hash(ERL_NIF_INTERNAL_HASH, term, 0));
}

namespace service {

Cell same(Machine& machine, Cell a, Cell b) {
  machine.count(45, 15);
  return integer_cell(are_same(machine, a, b) ? 1 : 0);
}

Cell compare(Machine& machine, Cell a, Cell b) {
  machine.count(40, 25);
  return integer_cell(order_of(machine, a, b));
}

}  // namespace service
}  // namespace pelemay::nif
