// A TypeSwitch branches on what a value is, and builds no arm for what it cannot be.
#pragma once

#include "compiler/specialise/typed_builder.hpp"

namespace pelemay {

class TypeSwitch {
 public:
  TypeSwitch(TypedBuilder& out, const Typed& value) : out_(out), value_(value) {}

  // This adds an arm for each of the kinds, which is given the value as that kind alone.
  TypeSwitch& when(KindSet kinds, const std::function<Typed(const Typed&)>& arm) {
    for (const Kind kind : kKinds) {
      if (!(kinds & value_.kinds).has(kind)) continue;
      const Typed alone = out_.only(kind, out_.payload(kind, value_));
      arms_.emplace_back(out_.is({kind}, value_), [arm, alone] { return arm(alone); });
    }
    return *this;
  }

  TypeSwitch& when(Layout::Tag tag, const std::function<Typed(const Aggregate&)>& arm) {
    for (const Aggregate& each : value_.aggregates) {
      if (each.layout.tag == tag) arms_.emplace_back(each.test, [arm, &each] { return arm(each); });
    }
    return *this;
  }

  // `choose` ends the switch for a value that is known to fit an arm, so the last one has no test.
  Typed choose(size_t first = 0) {
    if (first + 1 >= arms_.size()) return arms_.empty() ? Typed{} : arms_[first].second();
    return out_.choose(arms_[first].first, arms_[first].second, [&] { return choose(first + 1); });
  }

  Typed otherwise(const Lazy<Typed>& arm) {
    if (arms_.size() < shape_of(value_).alternatives()) arms_.emplace_back(out_.truth(true), arm);
    return choose();
  }

 private:
  TypedBuilder& out_;
  const Typed& value_;
  std::vector<std::pair<ir::Value, Lazy<Typed>>> arms_;
};

}  // namespace pelemay
