// A Format says how a number is laid out in a bitstring or an array. It decodes the PelemayFormat
// and PelemayElement codes of program_abi.h.
#pragma once

#include <array>
#include <bit>

#include "pelemay/program_abi.h"
#include "support/wide.hpp"

namespace pelemay::ir {

struct ElementFamily {
  const char* letter;
  int smallest;  // in bits
};

inline constexpr std::array kElementFamilies = {
#define ELEMENTS(letter, smallest) ElementFamily{letter, smallest},
#include "compiler/ir/element_types.def"
#undef ELEMENTS
};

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

  // An array's type is named by this letter and its size.
  [[nodiscard]] constexpr const char* letter() const {
    return kElementFamilies[real ? 2 : is_signed ? 0 : 1].letter;
  }

  // These bound the values of an integer format, which must have at least one bit.
  [[nodiscard]] constexpr Wide lowest() const { return is_signed ? -power_of_two(size - 1) : 0; }
  [[nodiscard]] constexpr Wide highest() const { return lowest() + power_of_two(size) - 1; }
};

// Some codes below PELEMAY_ELEMENT_TYPES stand for no type, since no float is that small.
constexpr bool is_element_type(int type) {
  return Format::of_element(type).size >=
         kElementFamilies[type / PELEMAY_UNSIGNED_ELEMENT].smallest;
}

}  // namespace pelemay::ir
