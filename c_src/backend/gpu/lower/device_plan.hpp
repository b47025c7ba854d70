// A site as a device runs it: the same code for each element, and one way to gather what they give.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/ir.hpp"
#include "compiler/options.hpp"

namespace pelemay {

struct DevicePlan {
  static constexpr size_t kMostSources = 4;

  // An input whose elements the device reads. With two axes, as in `for a <- as, b <- bs`, it runs
  // once for each pair.
  struct Source {
    size_t input = 0;
    int axis = 0;
    int64_t bytes = 0;  // of each element, if it is the binary of a generator
  };

  enum class Combine : uint8_t {
    List,
    Rows,  // a list for each element of the first axis
    Bits,  // a binary or an array
    Sum,
    Extremes,  // one element, or a tuple of the least and the greatest
  };

  ir::Function kernel;
  // The first one drives axis 0, and the others of an axis are zipped with its driver.
  std::vector<Source> sources;
  bool has_second_axis = false;
  // Empty if that axis is a range which the kernel works out.
  std::optional<size_t> second_driver;

  Combine combine = Combine::List;
  std::optional<size_t> target;  // the input to collect Bits into, unless that is <<>>
  bool adds_once = false;        // for each element, so that floats can be added in order later
  bool has_formula = false;      // for a range, which Elixir would not walk
  Options options;
};

}  // namespace pelemay
