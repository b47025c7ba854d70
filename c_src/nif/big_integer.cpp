#include "nif/big_integer.hpp"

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

}  // namespace pelemay::nif
