#include "runtime/terms/big_integer.hpp"

#include <algorithm>
#include <array>
#include <new>

namespace pelemay::nif {

// erl_nif makes an integer of more than 64 bits only from the external term format.
Term make_big_integer(ErlNifEnv* env, bool negative, std::span<const uint8_t> magnitude) {
  constexpr uint8_t kVersion = 131;
  constexpr uint8_t kSmallBig = 110;
  constexpr size_t kHead = 4;
  while (magnitude.back() == 0) magnitude = magnitude.first(magnitude.size() - 1);
  std::array<uint8_t, kHead + UINT8_MAX> bytes = {
      kVersion, kSmallBig, static_cast<uint8_t>(magnitude.size()), static_cast<uint8_t>(negative)};
  std::ranges::copy(magnitude, bytes.begin() + kHead);
  Term term = 0;
  if (enif_binary_to_term(env, bytes.data(), kHead + magnitude.size(), &term, 0) == 0)
    throw std::bad_alloc();
  return term;
}

Term make_total(ErlNifEnv* env, const Total& total) {
  if (const auto real = total.as_float()) return enif_make_double(env, *real);
  if (const auto word = total.as_word()) return enif_make_int64(env, *word);
  const Total::BigInteger big = total.as_big_integer();
  return make_big_integer(env, big.negative, big.bytes);
}

}  // namespace pelemay::nif
