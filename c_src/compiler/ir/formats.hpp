// How a number is laid out in a bitstring or an array: the formats of program_abi.h.
#pragma once

#include <bit>

#include "pelemay/program_abi.h"
#include "support/wide.hpp"

namespace pelemay::ir {

struct Format {
  int size = 0;  // in bits, up to 64
  bool is_signed = false;
  bool little = false;
  bool real = false;

  static constexpr Format of_code(Wide code) {
    return {static_cast<int>(code >> PELEMAY_FORMAT_SHIFT), (code & PELEMAY_SIGNED) != 0,
            (code & PELEMAY_LITTLE) != 0, (code & PELEMAY_REAL) != 0};
  }
  static constexpr Format of_element(int type) {
    return {8 << (type & PELEMAY_ELEMENT_SIZE_MASK), type < PELEMAY_UNSIGNED_ELEMENT,
            std::endian::native == std::endian::little, type >= PELEMAY_FLOAT_ELEMENT};
  }

  [[nodiscard]] constexpr int code() const {
    return size << PELEMAY_FORMAT_SHIFT | (is_signed ? PELEMAY_SIGNED : 0) |
           (little ? PELEMAY_LITTLE : 0) | (real ? PELEMAY_REAL : 0);
  }

  // In the name of an array's type.
  [[nodiscard]] constexpr const char* letter() const { return real ? "f" : is_signed ? "s" : "u"; }

  // Of an integer of at least one bit.
  [[nodiscard]] constexpr Wide lowest() const { return is_signed ? -power_of_two(size - 1) : 0; }
  [[nodiscard]] constexpr Wide highest() const { return lowest() + power_of_two(size) - 1; }
};

constexpr bool is_element_type(int type) {
  return !Format::of_element(type).real || Format::of_element(type).size >= 32;
}

}  // namespace pelemay::ir
