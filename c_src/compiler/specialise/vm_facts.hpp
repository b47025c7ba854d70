#pragma once

#include <array>
#include <bit>

namespace pelemay {

// What the running VM does where releases differ, as probed by `Pelemay.Jit.VmFacts`.
// Where no fact settles a value, kernels hand it back.
struct VmFacts {
  bool negation_is_ieee = false;      // -(0.0) is -0.0 wherever it is written
  bool subtraction_is_ieee = false;   // -0.0 - 0 is -0.0 wherever it is written
  bool abs_clears_sign = false;       // abs(-0.0) is 0.0
  bool abs_keeps_sign = false;        // abs(-0.0) is -0.0
  bool zeros_are_distinct = false;    // 0.0 !== -0.0
  bool rounding_keeps_sign = false;   // Float.round(-0.001, 1) is -0.0
  bool rounding_clears_sign = false;  // it is 0.0
  bool rounding_keeps_zero = false;   // Float.floor(-0.0, 1) is -0.0, and not -0.1
  bool halves_round_once = false;     // <<x::float-16>> is the nearest to x
  bool halves_round_twice = false;    // it is the nearest to <<x::float-32>>
  bool pow_is_tight = false;          // :math.pow has the error bound of glibc's and musl's
  bool products_add_as_ieee = false;  // -0.0 * 2 + z is 0.0 where z is 0

  [[nodiscard]] unsigned bits() const {
    unsigned all = 0;
    for (const bool fact : std::bit_cast<std::array<bool, sizeof(VmFacts)>>(*this))
      all = all << 1 | (fact ? 1 : 0);
    return all;
  }
};

}  // namespace pelemay
