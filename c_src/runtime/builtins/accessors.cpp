// These builtins read the parts of a value, whether it is a term or an object.
#include "runtime/builtins/builtins.hpp"
#include "support/wide.hpp"

namespace pelemay::runtime {
namespace {

bool has_class(ErlNifEnv* env, Term term, PelemayClass what) {
  switch (what) {
    case PELEMAY_IS_CELL: return enif_is_list(env, term) != 0 && enif_is_empty_list(env, term) == 0;
    case PELEMAY_IS_EMPTY: return enif_is_empty_list(env, term) != 0;
    case PELEMAY_IS_TUPLE: return enif_is_tuple(env, term) != 0;
    case PELEMAY_IS_MAP: return enif_is_map(env, term) != 0;
    case PELEMAY_IS_ATOM: return enif_is_atom(env, term) != 0;
    case PELEMAY_IS_BINARY: return enif_is_binary(env, term) != 0;
    case PELEMAY_IS_BITSTRING: return is_bitstring(env, term);
    case PELEMAY_IS_FUNCTION: return enif_is_fun(env, term) != 0;
    case PELEMAY_IS_INTEGER: return is_integer(env, term);
    case PELEMAY_IS_PID: return enif_is_pid(env, term) != 0;
    case PELEMAY_IS_PORT: return enif_is_port(env, term) != 0;
    default: return enif_is_ref(env, term) != 0;
  }
}

}  // namespace

Cell unbox_portably(ErlNifEnv* env, Term term) {
  int64_t word = 0;
  if (PortableTerms::get_integer(env, term, word)) return integer_cell(word);
  if (!PortableTerms::get_float_bits(env, term, word)) return term_cell(term);
  return {PELEMAY_FLOAT, static_cast<uint64_t>(word)};
}

std::optional<int64_t> size_of_tuple(Execution& execution, Cell value) {
  if (is_object(value, PELEMAY_TUPLE)) return count_of(value);
  if (value.tag != PELEMAY_TERM) return std::nullopt;
  if (execution.facts.inline_terms ? !InlineTerms::is_tuple(value.word)
                                   : enif_is_tuple(execution.env, value.word) == 0)
    return std::nullopt;
  return std::ssize(elements_of(execution.env, value.word));
}

namespace builtins {

Cell open(Execution& execution, Cell value) { return unbox(execution, value); }

Cell is(Execution& execution, Cell term, Cell what) {
  return integer_cell(
      has_class(execution.env, term.word, static_cast<PelemayClass>(what.word)) ? 1 : 0);
}

Cell head(Execution& execution, Cell term) { return uncons(execution, term).first; }
Cell tail(Execution& execution, Cell term) { return uncons(execution, term).rest; }

Cell tuple_size(Execution& execution, Cell tuple) {
  return integer_cell(size_of_tuple(execution, tuple).value_or(0));
}

Cell field(Execution& execution, Cell tuple, Cell index) {
  if (tuple.tag == PELEMAY_OBJECT) return execution.loosen(cells_of(tuple)[index.word]);
  return term_cell(elements_of(execution.env, tuple.word)[index.word]);
}

Cell halves(Execution& execution, Cell integer) {
  if (is_object(integer, PELEMAY_BIG)) return *cells_of(integer);
  if (int64_t word = 0; !execution.facts.inline_terms &&
                        PortableTerms::get_integer(execution.env, integer.word, word))
    return {word >> 63, static_cast<uint64_t>(word)};
  if (ErlNifUInt64 word = 0; !execution.facts.inline_terms) {
    if (enif_get_uint64(execution.env, integer.word, &word) == 0)
      execution.bail_out(BailoutReason::TooWide);
    return {0, word};
  }

  const std::span<const Term> digits = InlineTerms::digits(integer.word);
  const Term high = digits.size() > 1 ? digits[1] : 0;
  if (digits.size() > 2 || high >> 63 != 0) execution.bail_out(BailoutReason::TooWide);
  const Wide size = Wide{high} << 64 | digits[0];
  const Wide value = InlineTerms::is_negative(integer.word) ? -size : size;
  return {static_cast<int64_t>(value >> 64), static_cast<uint64_t>(value)};
}

Cell key_place(Execution& execution, Cell term, Cell atom) {
  execution.count(costs::kKeySearch);
  const std::span<const Term> keys =
      InlineTerms::keys_of_small_map(term.word, execution.facts.small_map_header);
  return integer_cell(std::ranges::find(keys, atom.word) - keys.begin());
}

}  // namespace builtins
}  // namespace pelemay::runtime
