#include "erts/sub_binaries.hpp"

#include <algorithm>

namespace pelemay::inline erts {

SubBinaries::SubBinaries(ErlNifEnv* env, std::span<const Term> samples) {
  const auto is_explained = [&](Term sample) {
    const std::span<const Term> fields = InlineTerms::fields(sample);
    int64_t offset = 0;
    int64_t bits = 0;
    InlineTerms::get_integer(env, fields[1], offset);
    InlineTerms::get_integer(env, fields[2], bits);
    const auto extent = extent_of(fields[0]);
    return extent && extent->bits == bits && extent->aligned == (offset % 8 == 0);
  };
  const auto is_triple = [](Term sample) {
    return InlineTerms::is_tuple(sample) && InlineTerms::fields(sample).size() == 3;
  };
  if (samples.empty() || !std::ranges::all_of(samples, is_triple)) return;

  Term on_heap = 0;
  *enif_make_new_binary(env, 1, &on_heap) = 0;
  heap_subtag_ = InlineTerms::header_of(on_heap) & PELEMAY_SUBTAG_MASK;
  header_ = InlineTerms::header_of(InlineTerms::fields(samples[0])[0]);
  if (header_ == ~Term{0} || header_ >> PELEMAY_SIZE_SHIFT < 3) return;
  for (const Layout layout : {Layout::BytesAndBits, Layout::StartAndEnd}) {
    layout_ = layout;
    if (std::ranges::all_of(samples, is_explained)) return;
  }
  layout_ = Layout::Unknown;
}

// The part is an ErlSubBin up to OTP 26, and an ErlSubBits from OTP 27.
SubBinaries::Extent SubBinaries::extent_of_part(Term term) const {
  const Term* const words = InlineTerms::after_header(term);
  if (layout_ == Layout::StartAndEnd)
    return Extent{static_cast<int64_t>(words[2] - words[1]), words[1] % 8 == 0};
  const auto* const size_and_offset = reinterpret_cast<const uint8_t*>(words + 2);
  return Extent{static_cast<int64_t>(8 * words[0] + size_and_offset[0]), size_and_offset[1] == 0};
}

}  // namespace pelemay::inline erts
