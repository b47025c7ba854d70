// Tells the size and alignment of a part of a bitstring. erl_nif can only inspect it, which copies
// one that is not aligned however large it is, and stops the VM from appending to it in place.
#pragma once

#include <optional>

#include "nif/terms.hpp"

namespace pelemay::nif {

class SubBinaries {
 public:
  struct Extent {
    int64_t bits;
    bool aligned;
  };

  // Knows no layout.
  SubBinaries() = default;
  // Picks the layout that explains every {part, its offset in bits, its size in bits}, if one does.
  SubBinaries(ErlNifEnv* env, std::span<const Term> samples);

  // Empty for any other term, such as a binary that is whole.
  [[nodiscard]] std::optional<Extent> extent_of(Term term) const;

 private:
  enum class Layout : uint8_t { Unknown, BytesAndBits, StartAndEnd };

  Layout layout_ = Layout::Unknown;
  Term header_ = 0;
};

}  // namespace pelemay::nif
