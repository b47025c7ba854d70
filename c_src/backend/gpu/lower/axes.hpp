// Lowers a site's outermost loops as axes, whose elements a device runs side by side. The library
// asks here wherever it would otherwise keep a cursor, an index or a best element.
#pragma once

#include "backend/gpu/lower/device_plan.hpp"
#include "compiler/lower/partial.hpp"

namespace pelemay {

class Axes {
 public:
  using Value = ir::Value;

  // `second` counts, from 1, the loop in the first axis that becomes the second. 0 for none.
  explicit Axes(int second) : second_(second) {}

  [[nodiscard]] bool is_outside() const { return open_.empty(); }
  [[nodiscard]] bool takes_next_loop(const ElixirBuilder& out) const;

  // Makes the loop over `source` an axis, and gives whether it did. With `bits`, the source is a
  // bitstring, and the sink takes a view of each element.
  bool spread(ElixirBuilder& out, Value source, int64_t bits, const Sink& sink);

  // The number of the element in hand, if the loop that began at `depth` is an axis, and none of
  // its elements has been dropped on the way here.
  std::optional<Value> position(ElixirBuilder& out, size_t depth) const;
  // Gives `take` the elements of `others` at that position, if they all have one.
  void zip(ElixirBuilder& out, size_t depth, const ir::Values& others,
           const std::function<void(const ir::Values&)>& take);

  // These end the site, and give a value that stands for its result.
  Value into(ElixirBuilder& out, const Sequence& source, Value target);
  Value extremes(ElixirBuilder& out, const Sequence& source, const std::vector<bool>& greatest,
                 const std::function<Value(Value)>& key_of);

  DevicePlan plan;
  std::optional<Value> combined;

 private:
  struct Axis {
    size_t outer_depth;
    size_t depth;  // of the code that every element reaches
  };

  [[nodiscard]] bool is_in_first_axis(const ElixirBuilder& out) const {
    return open_.size() == 1 && open_[0].depth == out.depth();
  }
  Wide add_source(const ElixirBuilder& out, Value source, int64_t bits);
  Value element_of_second_axis(ElixirBuilder& out, Value source, int64_t bits);

  int second_;
  int loops_seen_ = 0;
  std::vector<Axis> open_;
};

}  // namespace pelemay
