#pragma once

#include "compiler/specialise/typed_builder.hpp"

namespace pelemay {

// Branches on what a value is, with no code for what it cannot be.
class TypeSwitch {
 public:
  TypeSwitch(TypedBuilder& out, const Typed& value) : out_(out), value_(value) {}

  TypeSwitch& when(Kind kind, const TypedBuilder::Lazy& way) {
    if (value_.kinds.has(kind)) ways_.emplace_back(out_.is({kind}, value_), way);
    return *this;
  }

  TypeSwitch& when(Layout::Tag tag, const std::function<Typed(const Aggregate&)>& way) {
    for (const Aggregate& aggregate : value_.aggregates) {
      if (aggregate.layout.tag == tag)
        ways_.emplace_back(aggregate.test, [way, &aggregate] { return way(aggregate); });
    }
    return *this;
  }

  // For a value that is known to be one of the cases.
  Typed choose() { return from(0); }

  Typed otherwise(const TypedBuilder::Lazy& way) {
    if (ways_.size() < shape_of(value_).alternatives()) ways_.emplace_back(out_.truth(true), way);
    return from(0);
  }

 private:
  Typed from(size_t index) {
    if (index == ways_.size()) return {};
    const auto& [test, way] = ways_[index];
    if (index + 1 == ways_.size()) return way();
    return out_.choose(test, way, [&] { return from(index + 1); });
  }

  TypedBuilder& out_;
  const Typed& value_;
  std::vector<std::pair<ir::Value, TypedBuilder::Lazy>> ways_;
};

}  // namespace pelemay
