// These functions read small arguments and make small results, away from the hot path.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "erts/terms.hpp"

namespace pelemay::runtime {

// These throw InternalError on a term of another shape.
Term field(ErlNifEnv* env, Term map, const char* key);
std::string read_text(ErlNifEnv* env, Term term, const char* what);
std::string text_field(ErlNifEnv* env, Term map, const char* key);
bool flag_field(ErlNifEnv* env, Term map, const char* key);
size_t count_field(ErlNifEnv* env, Term map, const char* key);
std::vector<Term> list_field(ErlNifEnv* env, Term map, const char* key);

Term make_text(ErlNifEnv* env, std::string_view text);
Term make_flag(ErlNifEnv* env, bool flag);
Term make_list(ErlNifEnv* env, const std::vector<Term>& terms);
Term make_map(ErlNifEnv* env, std::initializer_list<std::pair<const char*, Term>> fields);
// `make_tagged` returns {:tag, value}.
Term make_tagged(ErlNifEnv* env, const char* tag, Term value);

}  // namespace pelemay::runtime
