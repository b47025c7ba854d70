#pragma once

#include <string>
#include <string_view>

namespace pelemay {

// 128-bit XXH3 as 32 hexadecimal digits.
std::string hash_hex(std::string_view bytes);

}  // namespace pelemay
