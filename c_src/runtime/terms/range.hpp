// These functions read a range, from its struct or from the {first, last, step} of a block call.
#pragma once

#include <optional>

#include "erts/terms.hpp"
#include "support/wide.hpp"

namespace pelemay::runtime {

struct RangeFields {
  int64_t first = 0;
  int64_t last = 0;
  int64_t step = 1;

  [[nodiscard]] Wide size() const {
    if (step > 0 ? first > last : first < last) return 0;
    const auto distance = static_cast<uint64_t>(magnitude(Wide{last} - first));
    return Wide{distance / static_cast<uint64_t>(magnitude(step))} + 1;
  }

  // `take` returns the first `count` elements, and moves past them unless they are all that is
  // left.
  RangeFields take(int64_t count) {
    const Wide next = first + Wide{step} * count;
    const RangeFields part{first, static_cast<int64_t>(next - step), step};
    if (step > 0 ? next <= last : next >= last) first = static_cast<int64_t>(next);
    return part;
  }
};

// Both return nothing unless the three fields are integers of 64 bits, and the step is not 0.
std::optional<RangeFields> read_range_tuple(ErlNifEnv* env, Term tuple);
std::optional<RangeFields> read_range_struct(ErlNifEnv* env, Term map);

Term make_range(ErlNifEnv* env, Term first, Term last, Term step);

}  // namespace pelemay::runtime
