// This hash names the entries of the kernel cache and checks their contents.
#pragma once

#include <string>
#include <string_view>

namespace pelemay {

// `hash_hex` returns the 128-bit XXH3 hash as 32 hexadecimal digits.
std::string hash_hex(std::string_view bytes);

}  // namespace pelemay
