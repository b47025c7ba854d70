// The kinds of Elixir value that native code holds, and sets of them.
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
  Atom,  // one of the site's table, but no boolean
  // Only in programs. A Term may be of any type, numbers and atoms included, until it is opened.
  Term,
  Object,     // a list, tuple or map in the call's arena
  Aggregate,  // one that is held as its fields
};
inline constexpr std::array kScalarKinds = {Kind::Integer, Kind::Float, Kind::Boolean, Kind::Atom};
// Those with one value for a payload.
inline constexpr std::array kKinds = {Kind::Integer, Kind::Float, Kind::Boolean,
                                      Kind::Atom,    Kind::Term,  Kind::Object};

// Every site's atom table starts with these.
enum KnownAtom : uint8_t {
  kFalseAtom,
  kTrueAtom,
  kNilAtom,
  kContAtom,
  kHaltAtom,
  kOkAtom,
  kErrorAtom,
  kAscAtom,
  kDescAtom,
  kDiscardAtom,
  kStructAtom,
  kDataAtom,
  kKnownAtoms
};

class KindSet {
 public:
  constexpr KindSet() = default;
  constexpr KindSet(std::initializer_list<Kind> kinds) {
    for (const Kind kind : kinds) bits_ |= 1U << static_cast<unsigned>(kind);
  }
  static constexpr KindSet from_bits(unsigned bits) {
    KindSet set;
    set.bits_ = bits;
    return set;
  }

  [[nodiscard]] constexpr unsigned bits() const { return bits_; }
  [[nodiscard]] constexpr int size() const { return std::popcount(bits_); }
  [[nodiscard]] constexpr bool has(Kind kind) const { return covers({kind}); }
  [[nodiscard]] constexpr bool covers(KindSet other) const { return (other.bits_ & ~bits_) == 0; }
  [[nodiscard]] constexpr Kind first() const { return static_cast<Kind>(std::countr_zero(bits_)); }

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
    if (!set.has(kind)) continue;
    text += text.empty() ? "" : " | ";
    text += kNames[static_cast<size_t>(kind)];
  }
  return text.empty() ? "none" : text;
}

}  // namespace pelemay
