// A Signature is what one kernel of a site is specialised for.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/kinds.hpp"

namespace pelemay {

// A capture is three words: (value), (first, last, step), or for a list the offsets of its
// tables of integers, floats and atoms. A table is its length and then its words.
constexpr size_t kWordsPerCapture = 3;

enum class CaptureType : uint8_t { None, Integer, Float, Boolean, Atom, List, Range };

constexpr CaptureType capture_type(Kind kind) {
  return static_cast<CaptureType>(static_cast<int>(kind) + 1);
}

// A Width says how far integers may grow. A block that fails at one width runs again at the next.
enum class Width : uint8_t {
  Narrow,  // Inputs have kNarrowInputBits, so products and quotients are exact in doubles.
  Word,    // 64 bits
  Double,  // 128 bits, one element at a time
};

enum class Source : uint8_t {
  List,
  Range,
  Terms,  // This marks a program, which has no other types in its signature.
};

struct Signature {
  Source source = Source::List;
  KindSet elements;
  Width width = Width::Narrow;
  std::array<CaptureType, kMaxCaptures> captures{};

  // A kernel for a task of a sum lists its floats, so that the caller can add them in order.
  bool lists_floats = false;

  // The profile has the paths that each instruction of a program needs. It is empty for the
  // profiling kernel, which has them all and notes which it takes.
  std::vector<uint32_t> profile;

  [[nodiscard]] bool is_program() const { return source == Source::Terms; }
  bool operator==(const Signature&) const = default;
};

// `encode` returns a short name that is safe in a path. `decode_signature` is its inverse, except
// for a signature with a profile.
std::string encode(const Signature& signature);
std::optional<Signature> decode_signature(std::string_view text);

std::string_view name_of(CaptureType type);
std::string_view name_of(Width width);

}  // namespace pelemay
