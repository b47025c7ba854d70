// A DevicePlan is a site as a device runs it: the same code for each element, and a rule for
// combining the results.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/ir.hpp"
#include "compiler/options.hpp"

namespace pelemay {

struct DevicePlan {
  static constexpr size_t kMostSources = 4;

  // A Source is an input whose elements the device reads. With two axes, as in
  // `for a <- as, b <- bs`, the kernel runs once for each pair.
  struct Source {
    size_t input = 0;
    int axis = 0;
    int64_t bytes = 0;  // the size of an element, if the input is the binary of a generator
  };

  enum class Combine : uint8_t {
    List,
    Rows,  // a list for each element of the first axis
    Bits,  // a binary or an array
    Sum,
    Extremes,  // one element, or a tuple of the least and the greatest
  };

  ir::Function kernel;
  // The first source drives axis 0. The other sources of an axis are zipped with its driver.
  std::vector<Source> sources;
  bool has_second_axis = false;
  // The second axis has no driver if it is a range that the kernel computes.
  std::optional<size_t> second_driver;

  Combine combine = Combine::List;
  std::optional<size_t> target;  // the input to collect Bits into, unless that is <<>>
  bool adds_once = false;        // An element adds one term, so the host can add floats in order.
  bool has_formula = false;      // Elixir would not walk the source if it were a range.
  Options options;
};

}  // namespace pelemay
