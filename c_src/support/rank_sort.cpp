#include "support/rank_sort.hpp"

#include <bit>
#include <numeric>

namespace pelemay {
namespace {

void insertion_sort(std::span<Ranked> entries) {
  for (size_t next = 1; next < entries.size(); ++next) {
    const Ranked entry = entries[next];
    size_t index = next;
    for (; index > 0 && entry.rank < entries[index - 1].rank; --index)
      entries[index] = entries[index - 1];
    entries[index] = entry;
  }
}

}  // namespace

uint64_t differing_bits(std::span<const Ranked> entries, const Pacer& pacer) {
  uint64_t differing = 0;
  for_each_index(entries.size(), 1, pacer,
                 [&](size_t index) { differing |= entries[index].rank ^ entries[0].rank; });
  return differing;
}

void count_sort(std::span<const Ranked> from, std::span<Ranked> to, int shift, int bits,
                DigitEnds& ends, const Pacer& pacer) {
  const uint64_t digits = uint64_t{1} << bits;
  const auto digit = [&](size_t index) { return from[index].rank >> shift & (digits - 1); };
  std::fill_n(ends.begin(), digits, 0);
  for_each_index(from.size(), 1, pacer, [&](size_t index) { ++ends[digit(index)]; });
  std::exclusive_scan(ends.begin(), ends.begin() + digits, ends.begin(), 0U);
  for_each_index(from.size(), 4, pacer,
                 [&](size_t index) { to[ends[digit(index)]++] = from[index]; });
}

// The counting passes cover only the highest bits in which ranks differ, with a few to spare. That
// leaves few ties, and each run of ties is then sorted by itself.
void sort_ranks(std::span<Ranked> entries, std::span<Ranked> spare, const Pacer& pacer) {
  constexpr size_t kWorthCounting = 48;
  if (entries.size() < kWorthCounting) {
    insertion_sort(entries);
    return pacer(10 * std::ssize(entries));
  }
  const uint64_t differing = differing_bits(entries, pacer);
  if (differing == 0) return;

  const int size_bits = std::bit_width(entries.size());
  const int digit_bits = std::min(kLongestDigit, size_bits);
  const int top = std::bit_width(differing);
  const int digits = (size_bits + 8) / digit_bits + 1;
  const int lowest = std::max(top - digits * digit_bits, std::countr_zero(differing));
  std::span<Ranked> from = entries;
  std::span<Ranked> to = spare.first(entries.size());
  DigitEnds ends;
  for (int shift = lowest; shift < top; shift += digit_bits, std::swap(from, to))
    count_sort(from, to, shift, digit_bits, ends, pacer);
  if (from.data() != entries.data())
    for_each_index(entries.size(), 1, pacer, [&](size_t index) { entries[index] = from[index]; });
  if (lowest == std::countr_zero(differing)) return;

  size_t start = 0;
  for_each_index(entries.size(), 3, pacer, [&](size_t index) {
    if (index + 1 < entries.size() &&
        (entries[index].rank ^ entries[index + 1].rank) >> lowest == 0)
      return;
    if (index > start) sort_ranks(entries.subspan(start, index + 1 - start), spare, pacer);
    start = index + 1;
  });
}

}  // namespace pelemay
