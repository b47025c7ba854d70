#pragma once

#include "compiler/specialise/parts.hpp"

namespace pelemay {

// Branches on what a value is, with no code for what it cannot be.
class Cases {
 public:
  Cases(PartsBuilder& out, const Parts& value) : out_(out), value_(value) {}

  Cases& when(Kind kind, const PartsBuilder::Lazy& way) {
    if (value_.kinds.has(kind)) ways_.emplace_back(out_.is({kind}, value_), way);
    return *this;
  }

  Cases& when(Layout::Tag tag, const std::function<Parts(const Shaped&)>& way) {
    for (const Shaped& shaped : value_.shapes) {
      if (shaped.layout.tag == tag)
        ways_.emplace_back(shaped.test, [way, &shaped] { return way(shaped); });
    }
    return *this;
  }

  // For a value that is known to be one of the cases.
  Parts choose() { return from(0); }

  Parts otherwise(const PartsBuilder::Lazy& way) {
    if (ways_.size() < shape_of(value_).alternatives()) ways_.emplace_back(out_.truth(true), way);
    return from(0);
  }

 private:
  Parts from(size_t index) {
    if (index == ways_.size()) return {};
    const auto& [test, way] = ways_[index];
    if (index + 1 == ways_.size()) return way();
    return out_.choose(test, way, [&] { return from(index + 1); });
  }

  PartsBuilder& out_;
  const Parts& value_;
  std::vector<std::pair<ir::Value, PartsBuilder::Lazy>> ways_;
};

}  // namespace pelemay
