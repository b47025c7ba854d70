// What a value may be, apart from which typed values hold it.
#pragma once

#include <utility>
#include <vector>

#include "ir/kinds.hpp"

namespace pelemay {

struct Layout {
  enum class Sort : uint8_t {
    Range,   // first, last, step
    Window,  // a list, and how many of its elements
    Tuple,
    Record,  // a map, and then the new value of each of `keys`
  };

  Sort sort = Sort::Tuple;
  size_t size = 0;
  std::vector<int> keys;  // atoms, in rising order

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

}  // namespace pelemay
