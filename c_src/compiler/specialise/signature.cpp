#include "compiler/specialise/signature.hpp"

#include <utility>

#include "support/hash.hpp"

namespace pelemay {
namespace {

constexpr std::string_view kSourceLetters = "lrt";
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr std::string_view kWidthLetters = "nwd";
constexpr std::string_view kCaptureLetters = "-ifbalr";
constexpr char kListsFloats = 'x';
constexpr size_t kHeadLetters = 3;

}  // namespace

std::string encode(const Signature& signature) {
  std::string text = {kSourceLetters[static_cast<size_t>(signature.source)],
                      kHexDigits[signature.elements.bits()],
                      kWidthLetters[static_cast<size_t>(signature.width)]};
  for (const CaptureType type : signature.captures) {
    if (type != CaptureType::None) text += kCaptureLetters[static_cast<size_t>(type)];
  }
  if (signature.lists_floats) text += kListsFloats;
  const std::vector<uint32_t>& profile = signature.profile;
  if (profile.empty()) return text;
  return text + "_" +
         hash_hex(
             {reinterpret_cast<const char*>(profile.data()), profile.size() * sizeof(uint32_t)});
}

std::optional<Signature> decode_signature(std::string_view text) {
  if (text.ends_with(kListsFloats)) {
    auto signature = decode_signature(text.substr(0, text.size() - 1));
    if (!signature || std::exchange(signature->lists_floats, true)) return std::nullopt;
    return signature;
  }
  if (text.size() < kHeadLetters || text.size() > kHeadLetters + kMaxCaptures) return std::nullopt;
  // An unknown letter reads as the first known one, so the text does not encode back to itself.
  const auto index = [text](size_t at, std::string_view letters) {
    const size_t found = letters.find(text[at]);
    return static_cast<uint8_t>(found == std::string_view::npos ? 0 : found);
  };
  Signature signature{static_cast<Source>(index(0, kSourceLetters)),
                      KindSet::from_bits(index(1, kHexDigits)),
                      static_cast<Width>(index(2, kWidthLetters))};
  for (size_t at = kHeadLetters; at < text.size(); ++at) {
    signature.captures[at - kHeadLetters] = static_cast<CaptureType>(index(at, kCaptureLetters));
  }
  return encode(signature) == text ? std::optional(signature) : std::nullopt;
}

std::string_view name_of(CaptureType type) {
  constexpr std::array kNames = {"none", "integer", "float", "boolean", "atom", "list", "range"};
  return kNames[static_cast<size_t>(type)];
}

std::string_view name_of(Width width) {
  constexpr std::array kNames = {"narrow", "64-bit", "128-bit"};
  return kNames[static_cast<size_t>(width)];
}

}  // namespace pelemay
