#include "compiler/opt/linear/formulas.hpp"

#include <algorithm>

#include "support/wide.hpp"

namespace pelemay::linear {
namespace {

using ir::Op;

Bit flipped(Bit bit) { return bit.flip(kOne); }

Bit product(const Bit& a, const Bit& b) {
  if (is_known(a)) return a[kOne] ? b : a;
  if (is_known(b)) return b[kOne] ? a : b;
  if (a != b && a != flipped(b)) throw NotLinear{};
  return a == b ? a : Bit{};
}

uint64_t evaluate(Op op, int64_t x, int64_t y) {
  const auto left = static_cast<uint64_t>(x);
  switch (op) {
    case Op::Add: return left + y;
    case Op::Sub: return left - y;
    case Op::Mul: return left * y;
    case Op::MayOverflow: return Wide{x} * y != static_cast<int64_t>(left * y) ? 1 : 0;
    case Op::AddOverflows: return Wide{x} + y != static_cast<int64_t>(left + y) ? 1 : 0;
    case Op::SubOverflows: return Wide{x} - y != static_cast<int64_t>(left - y) ? 1 : 0;
    case Op::Less: return x < y ? 1 : 0;
    case Op::LessEqual: return x <= y ? 1 : 0;
    default: throw NotLinear{};
  }
}

// Arithmetic has a formula if at most one bit is unknown, as for a loop's counter or for a test
// such as `(x &&& 0x80) > 0`.
Word on_numbers(Op op, const Word& a, const Word& b) {
  Bit open;
  for (const Word* word : {&a, &b}) {
    for (const Bit& bit : *word) {
      if (!is_known(bit) && open.any() && bit != open) throw NotLinear{};
      if (!is_known(bit)) open = bit;
    }
  }
  const auto result_if = [&](bool is_set) {
    const auto value = [&](Word word) {
      for (Bit& bit : word) bit = is_known(bit) ? bit : Bit{}.set(kOne, is_set);
      return known(word);
    };
    return word_of(evaluate(op, value(a), value(b)));
  };
  return chosen(open, result_if(true), result_if(false));
}

}  // namespace

Word word_of(uint64_t value) {
  Word word;
  for (int i = 0; i < kBits; ++i) word[i][kOne] = (value >> i & 1) != 0;
  return word;
}

Word input_word(size_t number) {
  Word word;
  for (int i = 0; i < kInputBits; ++i) word[i].set(number * kInputBits + i);
  return word;
}

bool is_known(Bit bit) { return bit.reset(kOne).none(); }

int64_t known(const Word& word) {
  if (!std::ranges::all_of(word, is_known)) throw NotLinear{};
  return column(word, kOne);
}

int64_t column(const Word& word, size_t term) {
  uint64_t value = 0;
  for (int i = 0; i < kBits; ++i) value |= uint64_t{word[i][term] ? 1U : 0U} << i;
  return static_cast<int64_t>(value);
}

Word chosen(const Bit& test, const Word& a, Word b) {
  for (int i = 0; i < kBits; ++i) b[i] ^= product(test, a[i] ^ b[i]);
  return b;
}

Word calculate(Op op, const Word& a, const Word& b) {
  Word result;
  const auto bitwise = [&](const auto& bit_at) {
    for (int i = 0; i < kBits; ++i) result[i] = bit_at(i);
    return result;
  };
  const auto count = [&] { return static_cast<int>(known(b) & (kBits - 1)); };
  switch (op) {
    case Op::Xor: return bitwise([&](int i) { return a[i] ^ b[i]; });
    case Op::And: return bitwise([&](int i) { return product(a[i], b[i]); });
    case Op::Or: return bitwise([&](int i) { return a[i] ^ b[i] ^ product(a[i], b[i]); });
    case Op::Shl: return bitwise([&, by = count()](int i) { return i < by ? Bit{} : a[i - by]; });
    case Op::Shr:
      return bitwise([&, by = count()](int i) { return a[std::min(i + by, kBits - 1)]; });
    case Op::Not: result[0] = flipped(a[0]); return result;
    case Op::Equal:
      result[0][kOne] = true;
      for (int i = 0; i < kBits; ++i) result[0] = product(result[0], flipped(a[i] ^ b[i]));
      return result;
    default: return on_numbers(op, a, b);
  }
}

}  // namespace pelemay::linear
