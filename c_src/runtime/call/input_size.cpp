// This file sizes up a call's inputs, since the feedback learns about each size apart.
#include "runtime/call/attempt.hpp"
#include "runtime/terms/range.hpp"

namespace pelemay::runtime {
namespace {

// Counting must stay cheap next to the site's calls, which may not walk the list to its end.
int64_t most_cells(const SiteHandle& handle) {
  constexpr int64_t kNanosecondsACell = 512;
  const int64_t most = handle.growth.unrelated ? 64 : 1 << 15;
  return std::bit_floor<uint64_t>(
      std::clamp<int64_t>(handle.feedback.longest() / kNanosecondsACell, 32, most));
}

int64_t count_cells(ErlNifEnv* env, const SiteHandle& handle, Term list) {
  const int64_t most = most_cells(handle);
  const auto uncons = handle.terms.inline_terms ? InlineTerms::uncons : PortableTerms::uncons;
  int64_t count = handle.terms.inline_terms ? InlineTerms::skip_cells(list, most) : 0;
  // Cells that are unevenly spaced are far apart, and each may miss the cache.
  const int64_t enough = std::min(most, count + std::max<int64_t>(most / 4, 32));
  for (Term head = 0; count < enough && uncons(env, list, head, list);) ++count;
  return count;
}

uint64_t size_of(ErlNifEnv* env, const SiteHandle& handle, Term input) {
  static const Term kData = enif_make_atom(env, "data");
  const auto of_range = [](const RangeFields& range) {
    return static_cast<uint64_t>(std::min<Wide>(range.size(), INT64_MAX));
  };
  if (enif_is_list(env, input) != 0) return count_cells(env, handle, input);
  if (enif_is_tuple(env, input) != 0) {
    const auto range = handle.blocks ? read_range_tuple(env, input) : std::nullopt;
    return range ? of_range(*range) : 0;
  }
  if (size_t size = 0; enif_get_map_size(env, input, &size) != 0) {
    if (const auto range = read_range_struct(env, input)) return of_range(*range);
    const bool is_array = size == 3 && enif_get_map_value(env, input, kData, &input) != 0 &&
                          enif_is_binary(env, input) != 0;
    return is_array ? size_of(env, handle, input) : size;
  }
  if (const auto extent = handle.terms.sub_binaries.extent_of(input)) return extent->bits / 8;
  if (ErlNifBinary binary;
      handle.terms.inline_terms && enif_inspect_binary(env, input, &binary) != 0)
    return binary.size;

  // If the site walks nothing, an integer may say how much there is to do. A large one is no count.
  int64_t value = 0;
  const bool counts =
      !handle.blocks && !handle.growth.driver && PortableTerms::get_integer(env, input, value);
  return counts && value > 0 && value <= UINT32_MAX ? value : 0;
}

}  // namespace

int size_class(ErlNifEnv* env, const SiteHandle& handle, Term first_input, Term others) {
  int bits = std::bit_width(size_of(env, handle, first_input));
  for (Term input = 0; PortableTerms::uncons(env, others, input, others);)
    bits += std::bit_width(size_of(env, handle, input));
  return bits % Feedback::kSizes;
}

}  // namespace pelemay::runtime
