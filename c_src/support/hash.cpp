#include "support/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace pelemay {

std::string hash_hex(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  std::string text;
  for (const uint64_t half : {hash.high64, hash.low64}) {
    for (int shift = 60; shift >= 0; shift -= 4) text += "0123456789abcdef"[half >> shift & 0xF];
  }
  return text;
}

}  // namespace pelemay
