// What a value may be, apart from which typed values hold it.
#pragma once

#include <utility>
#include <vector>

#include "compiler/ir/kinds.hpp"

namespace pelemay {

struct Layout {
  enum class Tag : uint8_t {
    Range,   // first, last, step
    Window,  // a list, and how many of its elements
    // The next three have a store, and then places and other words.
    Array,   // store, from, to, type. Its key is its type, if that is known.
    Bits,    // store, from, to
    Writer,  // store, from, to, limit, type. Likewise, or kPlainBits.
    Tuple,
    Record,  // a map, and then the new value of each of `keys`
    Packed,  // a bitstring, as a word for each Format among `keys`
  };

  Tag tag = Tag::Tuple;
  size_t size = 0;
  std::vector<int> keys;  // of a record: atoms, in rising order

  auto operator<=>(const Layout&) const = default;
};

struct Shape {
  KindSet kinds;
  std::vector<std::pair<Layout, std::vector<Shape>>> layouts;

  [[nodiscard]] size_t alternatives() const;
  [[nodiscard]] const std::vector<Shape>* fields_of(const Layout& layout) const;
  [[nodiscard]] bool may_hold(Kind kind) const;
  bool operator==(const Shape&) const = default;
};

// The shape that covers both. It has a bounded number of layouts, and past that has Object.
Shape widen(Shape shape, const Shape& other, int depth = 0);
// The shape of the same values, with their tuples and maps in memory.
Shape without_fields(const Shape& shape);

}  // namespace pelemay
