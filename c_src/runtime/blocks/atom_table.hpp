// An atom table numbers the atoms of one call: first those in the site's code, and then others as
// they are met. An atom is never moved or collected, so it can be kept across a suspension.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "erts/terms.hpp"

namespace pelemay::runtime {

class AtomTable {
 public:
  explicit AtomTable(std::span<const Term> in_code) : in_code_(in_code) {}

  // `index_of` returns nothing once the call has met too many atoms.
  std::optional<int64_t> index_of(Term atom) {
    const auto known = std::ranges::find(in_code_, atom);
    if (known != in_code_.end()) return known - in_code_.begin();

    size_t at = 0;
    while (at < met_count_ && met_[at] != atom) ++at;
    if (at == met_.size()) return std::nullopt;
    if (at == met_count_) met_[met_count_++] = atom;
    return static_cast<int64_t>(in_code_.size() + at);
  }

  [[nodiscard]] Term at(int64_t index) const {
    const auto position = static_cast<size_t>(index);
    return position < in_code_.size() ? in_code_[position] : met_.at(position - in_code_.size());
  }

 private:
  std::span<const Term> in_code_;
  std::array<Term, 32> met_;
  size_t met_count_ = 0;
};

}  // namespace pelemay::runtime
