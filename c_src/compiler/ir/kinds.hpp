// A kind is a class of Elixir values that native code holds in one way. A KindSet says which kinds
// a value may have.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <string>

namespace pelemay {

enum class Kind : uint8_t {
  Integer,
  Float,
  Boolean,
  Atom,  // an atom of the site's table that is no boolean
  // The remaining kinds occur only in programs.
  Term,       // a term of the VM, which may be a number or an atom until it is unboxed
  Aggregate,  // a list, tuple or map that is held as its fields
};
inline constexpr std::array kScalarKinds = {Kind::Integer, Kind::Float, Kind::Boolean, Kind::Atom};
// A value of one of these kinds has a single IR value for its payload.
inline constexpr std::array kKinds = {Kind::Integer, Kind::Float, Kind::Boolean, Kind::Atom,
                                      Kind::Term};

enum KnownAtom : uint8_t {
#define KNOWN_ATOM(enumerator, atom) enumerator,
#include "compiler/ir/known_atoms.def"
#undef KNOWN_ATOM
  kKnownAtoms
};

// A site with more captures than this has only a program.
constexpr size_t kMaxCaptures = 45;

// The narrowest kernel takes integers of up to this many bits, which a double holds with some to
// spare.
constexpr int kNarrowInputBits = 50;

class KindSet {
 public:
  constexpr KindSet() = default;
  constexpr KindSet(std::initializer_list<Kind> kinds) {
    for (const Kind kind : kinds) bits_ |= 1U << static_cast<unsigned>(kind);
  }
  static constexpr KindSet from_bits(uint8_t bits) { return std::bit_cast<KindSet>(bits); }

  [[nodiscard]] constexpr unsigned bits() const { return bits_; }
  [[nodiscard]] constexpr int size() const { return std::popcount(bits_); }
  [[nodiscard]] constexpr bool has(Kind kind) const { return covers({kind}); }
  [[nodiscard]] constexpr bool covers(KindSet other) const { return (other.bits_ & ~bits_) == 0; }
  [[nodiscard]] constexpr Kind first() const { return static_cast<Kind>(std::countr_zero(bits_)); }

  [[nodiscard]] constexpr KindSet without(Kind kind) const {
    return from_bits(bits_ & ~KindSet{kind}.bits_);
  }

  constexpr KindSet operator|(KindSet other) const { return from_bits(bits_ | other.bits_); }
  constexpr KindSet operator&(KindSet other) const { return from_bits(bits_ & other.bits_); }
  constexpr bool operator==(const KindSet&) const = default;

 private:
  uint8_t bits_ = 0;
};

constexpr KindSet kNumbers = {Kind::Integer, Kind::Float};
constexpr KindSet kAtoms = {Kind::Boolean, Kind::Atom};
constexpr KindSet kScalars = kNumbers | kAtoms;

inline std::string to_string(KindSet set) {
  constexpr std::array kNames = {"integer", "float", "boolean", "atom"};
  std::string text;
  for (const Kind kind : kScalarKinds) {
    if (set.has(kind))
      text.append(text.empty() ? "" : " | ").append(kNames[static_cast<size_t>(kind)]);
  }
  return text.empty() ? "none" : text;
}

}  // namespace pelemay
