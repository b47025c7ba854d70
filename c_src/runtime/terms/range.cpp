#include "runtime/terms/range.hpp"

#include <array>

namespace pelemay::runtime {
namespace {

std::optional<RangeFields> read_fields(ErlNifEnv* env, const Term* fields) {
  RangeFields range;
  const bool valid = PortableTerms::get_integer(env, fields[0], range.first) &&
                     PortableTerms::get_integer(env, fields[1], range.last) &&
                     PortableTerms::get_integer(env, fields[2], range.step) && range.step != 0;
  return valid ? std::optional(range) : std::nullopt;
}

}  // namespace

std::optional<RangeFields> read_range_tuple(ErlNifEnv* env, Term tuple) {
  const std::span<const Term> fields = elements_of(env, tuple);
  return fields.size() == 3 ? read_fields(env, fields.data()) : std::nullopt;
}

std::optional<RangeFields> read_range_struct(ErlNifEnv* env, Term map) {
  static const Term kRange = enif_make_atom(env, "Elixir.Range");
  static const std::array kKeys = {enif_make_atom(env, "first"), enif_make_atom(env, "last"),
                                   enif_make_atom(env, "step"), enif_make_atom(env, "__struct__")};
  std::array<Term, kKeys.size()> fields{};
  for (size_t i = 0; i < kKeys.size(); ++i) {
    if (enif_get_map_value(env, map, kKeys[i], &fields[i]) == 0) return std::nullopt;
  }
  return fields.back() == kRange ? read_fields(env, fields.data()) : std::nullopt;
}

Term make_range(ErlNifEnv* env, Term first, Term last, Term step) {
  static const Term kRange = enif_make_atom(env, "Elixir.Range");
  static const std::array kKeys = {enif_make_atom(env, "__struct__"), enif_make_atom(env, "first"),
                                   enif_make_atom(env, "last"), enif_make_atom(env, "step")};
  std::array keys = kKeys;
  std::array values = {kRange, first, last, step};
  Term range = 0;
  enif_make_map_from_arrays(env, keys.data(), values.data(), keys.size(), &range);
  return range;
}

}  // namespace pelemay::runtime
