#include "compiler/specialise/shape.hpp"

#include <algorithm>

namespace pelemay {
namespace {

constexpr int kDeepest = 3;
constexpr size_t kMostLayouts = 3;
constexpr size_t kMostFields = 24;

// The first sorts cannot be objects, or would be slow as objects.
bool has_room(const Shape& shape, const Layout& layout, int depth) {
  return layout.tag <= Layout::Tag::Writer ||
         (depth < kDeepest && shape.layouts.size() < kMostLayouts && layout.size <= kMostFields);
}

}  // namespace

size_t Shape::alternatives() const {
  return kinds.size() + layouts.size() - (kinds.has(Kind::Aggregate) ? 1 : 0);
}

const std::vector<Shape>* Shape::fields_of(const Layout& layout) const {
  for (const auto& [own, fields] : layouts) {
    if (own == layout) return &fields;
  }
  return nullptr;
}

bool Shape::may_hold(Kind kind) const {
  const auto holds = [kind](const Shape& field) { return field.may_hold(kind); };
  return kinds.has(kind) || std::ranges::any_of(layouts, [&](const auto& each) {
           return std::ranges::any_of(each.second, holds);
         });
}

Shape widen(Shape shape, const Shape& other, int depth) {
  shape.kinds = shape.kinds | (other.kinds & (kScalars | KindSet{Kind::Term, Kind::Object}));
  for (const auto& [layout, fields] : other.layouts) {
    if (shape.fields_of(layout) == nullptr && !has_room(shape, layout, depth)) {
      shape.kinds = shape.kinds | KindSet{Kind::Object};
      continue;
    }
    auto own =
        std::ranges::find_if(shape.layouts, [&](const auto& each) { return each.first >= layout; });
    if (own == shape.layouts.end() || own->first != layout) {
      own = shape.layouts.emplace(own, layout, std::vector<Shape>(layout.size));
    }
    for (size_t i = 0; i < fields.size(); ++i)
      own->second[i] = widen(own->second[i], fields[i], depth + 1);
    shape.kinds = shape.kinds | KindSet{Kind::Aggregate};
  }
  return shape;
}

Shape without_fields(const Shape& shape) { return widen({}, shape, kDeepest); }

}  // namespace pelemay
