// This is a stable radix sort of 64-bit ranks, in steps that are short enough to yield between.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <span>

namespace pelemay {

struct Ranked {
  uint64_t rank;
  uint64_t index;
};

// The sort tells its Pacer the estimated nanoseconds of each step, and the Pacer may suspend it.
using Pacer = std::function<void(int64_t)>;

// `for_each_index` calls `step` with each index below `count`. One call takes about `nanoseconds`.
template <typename Step>
void for_each_index(size_t count, int64_t nanoseconds, const Pacer& pacer, const Step& step) {
  constexpr size_t kInAStep = 4096;
  for (size_t from = 0; from < count; from += kInAStep) {
    const size_t to = std::min(count, from + kInAStep);
    for (size_t index = from; index < to; ++index) step(index);
    pacer(nanoseconds * static_cast<int64_t>(to - from));
  }
}

constexpr int kLongestDigit = 11;
using DigitEnds = std::array<uint32_t, size_t{1} << kLongestDigit>;

// `differing_bits` returns a mask of the bits that are not the same in every rank.
uint64_t differing_bits(std::span<const Ranked> entries, const Pacer& pacer);
// `count_sort` orders the entries by one digit, and leaves in `ends` where each digit's run ends.
void count_sort(std::span<const Ranked> from, std::span<Ranked> to, int shift, int bits,
                DigitEnds& ends, const Pacer& pacer);
// `sort_ranks` sorts `entries` in place. `spare` is scratch space that is at least as long.
void sort_ranks(std::span<Ranked> entries, std::span<Ranked> spare, const Pacer& pacer);

}  // namespace pelemay
