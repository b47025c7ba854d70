// The parts of a value, whether it is a term or an object.
#include "nif/programs/services.hpp"
#include "pelemay/term_layout.h"

namespace pelemay::nif {
namespace {

std::span<const Term> elements_of(ErlNifEnv* env, Term tuple) {
  int size = 0;
  const Term* elements = nullptr;
  enif_get_tuple(env, tuple, &size, &elements);
  return {elements, static_cast<size_t>(size)};
}

bool has_class(ErlNifEnv* env, Term term, PelemayClass what) {
  const ErlNifTermType type = enif_term_type(env, term);
  switch (what) {
    case PELEMAY_IS_CELL:
      return type == ERL_NIF_TERM_TYPE_LIST && enif_is_empty_list(env, term) == 0;
    case PELEMAY_IS_EMPTY: return enif_is_empty_list(env, term) != 0;
    case PELEMAY_IS_TUPLE: return type == ERL_NIF_TERM_TYPE_TUPLE;
    case PELEMAY_IS_MAP: return type == ERL_NIF_TERM_TYPE_MAP;
    case PELEMAY_IS_ATOM: return type == ERL_NIF_TERM_TYPE_ATOM;
    case PELEMAY_IS_BINARY: return enif_is_binary(env, term) != 0;
    case PELEMAY_IS_BITSTRING: return type == ERL_NIF_TERM_TYPE_BITSTRING;
    case PELEMAY_IS_FUNCTION: return type == ERL_NIF_TERM_TYPE_FUN;
    case PELEMAY_IS_PID: return type == ERL_NIF_TERM_TYPE_PID;
    case PELEMAY_IS_PORT: return type == ERL_NIF_TERM_TYPE_PORT;
    default: return type == ERL_NIF_TERM_TYPE_REFERENCE;
  }
}

}  // namespace

std::optional<int64_t> size_of_tuple(Machine& machine, Cell value) {
  if (is_object(value, PELEMAY_TUPLE)) return count_of(value);
  if (value.tag != PELEMAY_TERM) return std::nullopt;
  if (machine.facts.inline_terms ? !InlineTerms::is_tuple(value.word)
                                 : enif_is_tuple(machine.env, value.word) == 0)
    return std::nullopt;
  return std::ssize(elements_of(machine.env, value.word));
}

namespace service {

Cell open(Machine& machine, Cell value) {
  if (is_object(value, PELEMAY_BIG)) machine.give_up(Obstacle::TooWide);
  if (value.tag != PELEMAY_TERM) return value;
  int64_t word = 0;
  if (enif_is_number(machine.env, value.word) == 0) return value;
  if (PortableTerms::get_integer(machine.env, value.word, word)) return integer_cell(word);
  if (!PortableTerms::get_float_bits(machine.env, value.word, word))
    machine.give_up(Obstacle::TooWide);
  return {PELEMAY_FLOAT, static_cast<uint64_t>(word)};
}

Cell is(Machine& machine, Cell term, Cell what) {
  return integer_cell(has_class(machine.env, term.word, static_cast<PelemayClass>(what.word)) ? 1
                                                                                              : 0);
}

Cell head(Machine& machine, Cell term) { return split(machine, term).first; }
Cell tail(Machine& machine, Cell term) { return split(machine, term).rest; }

Cell tuple_size(Machine& machine, Cell tuple) {
  return integer_cell(size_of_tuple(machine, tuple).value_or(0));
}

Cell field(Machine& machine, Cell tuple, Cell index) {
  if (tuple.tag == PELEMAY_OBJECT) return machine.loosen(cells_of(tuple)[index.word]);
  return term_cell(elements_of(machine.env, tuple.word)[index.word]);
}

Cell byte_size(Machine& machine, Cell term) {
  ErlNifBinary binary;
  if (enif_inspect_binary(machine.env, term.word, &binary) == 0) machine.give_up();
  return integer_cell(static_cast<int64_t>(binary.size));
}

Cell key_place(Machine& machine, Cell term, Cell atom) {
  const std::span<const Term> keys =
      InlineTerms::keys_of_small_map(term.word, machine.facts.small_map_header);
  return integer_cell(std::ranges::find(keys, atom.word) - keys.begin());
}

}  // namespace service
}  // namespace pelemay::nif
