#include "compiler/specialise/shape.hpp"

#include <algorithm>

namespace pelemay {
namespace {

constexpr int kDeepest = 3;
constexpr size_t kMostLayouts = 3;
constexpr size_t kMostFields = 24;

// The layouts up to Writer are always kept, because they cannot be terms or would be slow as such.
bool keeps(const Shape& shape, const Layout& layout, int depth) {
  return layout.tag <= Layout::Tag::Writer ||
         (depth < kDeepest && shape.layouts.size() < kMostLayouts && layout.size <= kMostFields);
}

std::optional<Layout> recursive_layout(const Shape& shape, std::vector<Layout>& around) {
  for (const auto& [layout, fields] : shape.layouts) {
    if (layout.tag <= Layout::Tag::Writer) continue;
    if (around.size() >= kDeepest && std::ranges::count(around, layout) > 0) return layout;
    around.push_back(layout);
    for (const Shape& field : fields) {
      if (auto found = recursive_layout(field, around)) return found;
    }
    around.pop_back();
  }
  return std::nullopt;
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
  shape.kinds = shape.kinds | (other.kinds & (kScalars | KindSet{Kind::Term}));
  for (const auto& [layout, fields] : other.layouts) {
    if (shape.fields_of(layout) == nullptr && !keeps(shape, layout, depth)) {
      shape.kinds = shape.kinds | KindSet{Kind::Term};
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
  // An atom is as quick to test as a term, so a value that may be either needs only the one form.
  if (shape.kinds == KindSet{Kind::Atom, Kind::Term}) shape.kinds = shape.kinds.without(Kind::Atom);
  return shape;
}

std::optional<Layout> recursive_layout(const Shape& shape) {
  std::vector<Layout> around;
  return recursive_layout(shape, around);
}

Shape without(const std::set<Layout>& stored, Shape shape) {
  if (std::erase_if(shape.layouts, [&](auto& each) { return stored.contains(each.first); }) > 0) {
    if (shape.layouts.empty()) shape.kinds = shape.kinds.without(Kind::Aggregate);
    shape.kinds = shape.kinds | KindSet{Kind::Term};
  }
  for (auto& [layout, fields] : shape.layouts) {
    for (Shape& field : fields) field = without(stored, std::move(field));
  }
  return shape;
}

Shape without_fields(const Shape& shape) { return widen({}, shape, kDeepest); }

}  // namespace pelemay
