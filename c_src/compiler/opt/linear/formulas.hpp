// Words whose every bit is an XOR of bits of a few inputs, and perhaps of 1.
#pragma once

#include <bitset>

#include "compiler/ir/ops.hpp"

namespace pelemay::linear {

constexpr int kBits = 64;
constexpr int kInputBits = 32;
constexpr size_t kMostInputs = 2;
// The term after those of the inputs' bits.
constexpr size_t kOne = kMostInputs * kInputBits;

using Bit = std::bitset<kOne + 1>;
// A Bool is in the lowest.
using Word = std::array<Bit, kBits>;

// Thrown for a result that has no such formula.
struct NotLinear {};

Word word_of(uint64_t value);
Word input_word(size_t number);

bool is_known(Bit bit);
int64_t known(const Word& word);
// The bits of the word whose formula has that term.
int64_t column(const Word& word, size_t term);

Word chosen(const Bit& test, const Word& a, Word b);
Word calculate(ir::Op op, const Word& a, const Word& b);

}  // namespace pelemay::linear
