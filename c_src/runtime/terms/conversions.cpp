#include "runtime/terms/conversions.hpp"

#include <algorithm>

#include "support/errors.hpp"

namespace pelemay::runtime {
namespace {

void require(int found, const char* key) {
  if (found == 0) throw InternalError(std::string("the NIF was given no valid ") + key);
}

}  // namespace

Term field(ErlNifEnv* env, Term map, const char* key) {
  Term value = 0;
  require(enif_get_map_value(env, map, enif_make_atom(env, key), &value), key);
  return value;
}

std::string read_text(ErlNifEnv* env, Term term, const char* what) {
  ErlNifBinary binary;
  require(enif_inspect_binary(env, term, &binary), what);
  return {binary.data, binary.data + binary.size};
}

std::string text_field(ErlNifEnv* env, Term map, const char* key) {
  return read_text(env, field(env, map, key), key);
}

bool flag_field(ErlNifEnv* env, Term map, const char* key) {
  return field(env, map, key) == make_flag(env, true);
}

size_t count_field(ErlNifEnv* env, Term map, const char* key) {
  ErlNifUInt64 count = 0;
  require(enif_get_uint64(env, field(env, map, key), &count), key);
  return count;
}

std::vector<Term> list_field(ErlNifEnv* env, Term map, const char* key) {
  std::vector<Term> terms;
  Term rest = field(env, map, key);
  for (Term head = 0; PortableTerms::uncons(env, rest, head, rest);) terms.push_back(head);
  require(enif_is_empty_list(env, rest), key);
  return terms;
}

Term make_text(ErlNifEnv* env, std::string_view text) {
  Term binary = 0;
  std::ranges::copy(text, enif_make_new_binary(env, text.size(), &binary));
  return binary;
}

Term make_flag(ErlNifEnv* env, bool flag) { return enif_make_atom(env, flag ? "true" : "false"); }

Term make_list(ErlNifEnv* env, const std::vector<Term>& terms) {
  return enif_make_list_from_array(env, terms.data(), terms.size());
}

Term make_map(ErlNifEnv* env, std::initializer_list<std::pair<const char*, Term>> fields) {
  Term map = enif_make_new_map(env);
  for (const auto& [key, value] : fields) {
    enif_make_map_put(env, map, enif_make_atom(env, key), value, &map);
  }
  return map;
}

Term make_tagged(ErlNifEnv* env, const char* tag, Term value) {
  return enif_make_tuple2(env, enif_make_atom(env, tag), value);
}

}  // namespace pelemay::runtime
