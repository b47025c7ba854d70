// A Wide is a 128-bit integer, which is the widest that native code computes with.
#pragma once

#include <string>

namespace pelemay {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

constexpr Wide kWideMax = static_cast<Wide>(~UnsignedWide{0} >> 1);
constexpr Wide kWideMin = -kWideMax - 1;

constexpr Wide power_of_two(int exponent) { return Wide{1} << exponent; }

constexpr UnsignedWide magnitude(Wide value) {
  return value < 0 ? -static_cast<UnsignedWide>(value) : static_cast<UnsignedWide>(value);
}

inline std::string to_decimal(Wide value) {
  std::string digits;
  for (UnsignedWide rest = magnitude(value); rest != 0 || digits.empty(); rest /= 10)
    digits.insert(digits.begin(), static_cast<char>('0' + static_cast<int>(rest % 10)));
  return value < 0 ? "-" + digits : digits;
}

}  // namespace pelemay
