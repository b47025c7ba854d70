// A DeviceSignature is what one device kernel of a site is specialised for. The other types here
// say how its data is laid out.
#pragma once

#include <string>
#include <vector>

#include "compiler/specialise/signature.hpp"

namespace pelemay {

// A record is a number, an atom, or a tuple of records. In memory it is a word for each leaf. If
// any leaf has several kinds, or the record may be left out, a byte for each leaf's kind follows,
// and then one that says whether the record is kept.
struct RecordType {
  static constexpr int kLeaf = -1;
  static constexpr size_t kMostLeaves = 32;

  std::vector<int> structure;  // Each tuple's size comes before its fields.
  std::vector<KindSet> leaves;
  bool may_be_dropped = false;

  [[nodiscard]] static int64_t word_at(size_t leaf) { return 8 * static_cast<int64_t>(leaf); }
  [[nodiscard]] int64_t kind_at(size_t leaf) const {
    return word_at(leaves.size()) + static_cast<int64_t>(leaf);
  }
  [[nodiscard]] int64_t kept_at() const { return kind_at(leaves.size()); }
  [[nodiscard]] int64_t bytes() const;
};

struct InputType {
  enum class Tag : uint8_t { Value, Range, List, Array, Binary };

  Tag tag = Tag::Value;
  RecordType record;  // the type of a value, or of a list's elements
  int element = 0;    // an array's PelemayElement

  // Among the captures, a value has a word for each leaf, and a range has its first, last and step.
  [[nodiscard]] size_t words() const {
    return tag == Tag::Range ? 3 : tag == Tag::Value ? record.leaves.size() : 0;
  }
};

struct DeviceSignature {
  std::vector<InputType> inputs;
  unsigned short_sources = 0;  // a bit for each source that may end before its axis does
  Width width = Width::Narrow;
};

// `encode` returns a short name that is safe in a path.
std::string encode(const DeviceSignature& signature);
// `describe` returns a text for users, such as "list of float, integer".
std::string describe(const DeviceSignature& signature);

// A DeviceOutput says what a kernel writes.
struct DeviceOutput {
  enum class Tag : uint8_t {
    // These are written for each element.
    Records,
    Bits,   // With `may_be_dropped`, the last of `bytes` says whether the others are kept.
    Terms,  // records of a sum that is added in order
    // These are written for each thread.
    Limbs,  // the limbs of a sum of integers
    Real,   // a sum of floats
    Best,   // for each of `greatest`: the element's number or -1, its key, and its record
  };
  static constexpr int64_t kBeforeBestRecord = 16;

  Tag tag = Tag::Records;
  RecordType record;
  int64_t bytes = 0;
  std::vector<bool> greatest;
  bool has_float_keys = false;

  [[nodiscard]] bool is_for_each_element() const { return tag <= Tag::Terms; }
};

}  // namespace pelemay
