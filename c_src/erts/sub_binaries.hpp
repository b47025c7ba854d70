// SubBinaries reads the size and alignment of a part of a bitstring. erl_nif can only inspect such
// a part, which copies an unaligned one however large it is, and stops the VM from appending in
// place.
#pragma once

#include <optional>

#include "erts/terms.hpp"

namespace pelemay::inline erts {

class SubBinaries {
 public:
  struct Extent {
    int64_t bits;
    bool aligned;
  };

  // An object that is made without samples knows no layout.
  SubBinaries() = default;
  // Each sample is {part, offset in bits, size in bits}. The layout is the one that explains them
  // all.
  SubBinaries(ErlNifEnv* env, std::span<const Term> samples);

  // `extent_of` returns nothing for any other term, such as a binary that is whole.
  [[nodiscard]] std::optional<Extent> extent_of(Term term) const {
    if (layout_ == Layout::Unknown || InlineTerms::header_of(term) != header_) return std::nullopt;
    return extent_of_part(term);
  }

  // `is_on_heap` tells one of the short bitstrings that the VM keeps whole on the heap.
  [[nodiscard]] bool is_on_heap(Term term) const {
    return layout_ != Layout::Unknown &&
           (InlineTerms::header_of(term) & PELEMAY_SUBTAG_MASK) == heap_subtag_;
  }

 private:
  enum class Layout : uint8_t { Unknown, BytesAndBits, StartAndEnd };

  [[nodiscard]] Extent extent_of_part(Term term) const;

  Layout layout_ = Layout::Unknown;
  Term header_ = 0;
  Term heap_subtag_ = 0;
};

}  // namespace pelemay::inline erts
