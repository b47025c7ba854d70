#include "nif/terms.hpp"

#include <string_view>

namespace pelemay::nif {
namespace {

bool is_known_release() {
  ErlNifSysInfo system;
  enif_system_info(&system, sizeof(system));
  const std::string_view release = system.otp_release;
  return sizeof(Term) == sizeof(int64_t) && release.size() == 2 && release >= "25" &&
         release <= "29";
}

bool agree_on_number(ErlNifEnv* env, Term term) {
  int64_t expected = 0;
  int64_t found = 0;
  const bool small = PortableTerms::get_integer(env, term, expected) &&
                     InlineTerms::are_small(InlineTerms::mark(expected));
  if (InlineTerms::get_integer(env, term, found) != small) return false;
  if (small) return found == expected && InlineTerms::make_small(expected) == term;

  const bool real = PortableTerms::get_float_bits(env, term, expected);
  return InlineTerms::get_float_bits(env, term, found) == real && (!real || found == expected);
}

bool agree(ErlNifEnv* env, Term term) {
  Term head = 0;
  Term tail = 0;
  Term inline_head = 0;
  Term inline_tail = 0;
  const bool cell = PortableTerms::split(env, term, head, tail);
  if (InlineTerms::split(env, term, inline_head, inline_tail) != cell) return false;
  if (!cell) return agree_on_number(env, term);
  return head == inline_head && tail == inline_tail && agree(env, head) && agree(env, tail);
}

}  // namespace

bool inline_terms_work(ErlNifEnv* env, Term samples) {
  return is_known_release() && agree(env, samples);
}

}  // namespace pelemay::nif
