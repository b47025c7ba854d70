#include "compiler/specialise/shape.hpp"

#include <algorithm>

namespace pelemay {
namespace {

constexpr int kDeepest = 3;
constexpr size_t kMostLayouts = 3;
constexpr size_t kMostFields = 24;

// The layouts up to Writer are always kept, because they cannot be objects or would be slow as
// such.
bool keeps(const Shape& shape, const Layout& layout, int depth) {
  return layout.tag <= Layout::Tag::Writer ||
         (depth < kDeepest && shape.layouts.size() < kMostLayouts && layout.size <= kMostFields);
}

}  // namespace

size_t Shape::alternatives() const {
  return kinds.size() + layouts.size() - (kinds.has(Kind::Aggregate) ? 1 : 0);
}

const std::vector<Shape>* Shape::fields_of(const Layout& layout) const {
  for (const auto& [held, fields] : layouts) {
    if (held == layout) return &fields;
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
    if (shape.fields_of(layout) == nullptr && !keeps(shape, layout, depth)) {
      shape.kinds = shape.kinds | KindSet{Kind::Object};
      continue;
    }
    auto held =
        std::ranges::find_if(shape.layouts, [&](auto& each) { return each.first >= layout; });
    if (held == shape.layouts.end() || held->first != layout)
      held = shape.layouts.emplace(held, layout, std::vector<Shape>(layout.size));
    for (size_t i = 0; i < fields.size(); ++i)
      held->second[i] = widen(held->second[i], fields[i], depth + 1);
    shape.kinds = shape.kinds | KindSet{Kind::Aggregate};
  }
  return shape;
}

Shape without_fields(const Shape& shape) { return widen({}, shape, kDeepest); }

}  // namespace pelemay
