// A stable radix sort of words, in steps short enough to pause between.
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

// Is told the nanoseconds of each step.
using Pacer = std::function<void(int64_t)>;

template <typename Step>
void for_each_place(size_t count, int64_t nanoseconds, const Pacer& pacer, const Step& step) {
  constexpr size_t kInAStep = 4096;
  for (size_t from = 0; from < count; from += kInAStep) {
    const size_t to = std::min(count, from + kInAStep);
    for (size_t place = from; place < to; ++place) step(place);
    pacer(nanoseconds * static_cast<int64_t>(to - from));
  }
}

constexpr int kLongestDigit = 11;
using DigitEnds = std::array<uint32_t, size_t{1} << kLongestDigit>;

uint64_t differing_bits(std::span<const Ranked> entries, const Pacer& pacer);
// Orders them by one digit, and leaves in `ends` where the run of each ends.
void count_sort(std::span<const Ranked> from, std::span<Ranked> to, int shift, int bits,
                DigitEnds& ends, const Pacer& pacer);
void sort_ranks(std::span<Ranked> entries, std::span<Ranked> spare, const Pacer& pacer);

}  // namespace pelemay
