// These are affine formulas over GF(2): each bit of a word is an XOR of bits of a few inputs, and
// perhaps of 1.
#pragma once

#include <bitset>

#include "compiler/ir/ops.hpp"

namespace pelemay::linear {

constexpr int kBits = 64;
constexpr int kInputBits = 32;
constexpr size_t kMostInputs = 2;
// The term for the constant 1 comes after those for the inputs' bits.
constexpr size_t kOne = kMostInputs * kInputBits;

using Bit = std::bitset<kOne + 1>;
// A Bool is the lowest bit of its word.
using Word = std::array<Bit, kBits>;

// This is thrown for a result that has no such formula.
struct NotLinear {};

Word word_of(uint64_t value);
Word input_word(size_t number);

bool is_known(Bit bit);
int64_t known(const Word& word);
// This gives the bits of the word whose formulas have that term.
int64_t column(const Word& word, size_t term);

Word chosen(const Bit& test, const Word& a, Word b);
Word calculate(ir::Op op, const Word& a, const Word& b);

}  // namespace pelemay::linear
