// A Shape is the static type of a value: the kinds that it may have, and the layouts of the
// aggregates that it may be. Shapes form the lattice of type inference.
#pragma once

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "compiler/ir/kinds.hpp"

namespace pelemay {

struct Layout {
  enum class Tag : uint8_t {
    Range,   // first, last, step
    Window,  // a list, and how many of its elements
    Map,     // a holder and a state, as in program_abi.h
    // The next three point into a store, by bit addresses.
    Array,   // owner, store, from, to, type. If the type is known, it is the key instead.
    Bits,    // owner, store, from, to
    Writer,  // owner, store, from, to, limit, type. Its key is as for an Array, or kPlainBits.
    Tuple,
    Record,  // a map, and then the new value of each of `keys`
    Packed,  // a bitstring, as a word for each Format among `keys`
  };

  Tag tag = Tag::Tuple;
  size_t size = 0;
  std::vector<int> keys;  // A record's are atoms, in rising order.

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

// `widen` returns a shape that covers both. To keep the lattice finite, it has only a few layouts,
// and Term stands for any others.
Shape widen(Shape shape, const Shape& other, int depth = 0);
// `recursive_layout` returns a layout that is inside itself where `widen` would cut the shape
// short, as the nodes of a tree are.
std::optional<Layout> recursive_layout(const Shape& shape);
// `without` returns the shape that the same values have with these layouts in memory.
Shape without(const std::set<Layout>& stored, Shape shape);
// `without_fields` returns the shape that the same values have with their tuples and maps in
// memory.
Shape without_fields(const Shape& shape);

}  // namespace pelemay
