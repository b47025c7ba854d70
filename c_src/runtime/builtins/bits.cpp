// These builtins read, write and copy bits at any address.
#include "runtime/builtins/bits.hpp"

#include <algorithm>
#include <cstring>

namespace pelemay::runtime {
namespace {

// `read_in_order` reads up to 64 bits, starting with the highest.
uint64_t read_in_order(int64_t address, int64_t count) {
  uint64_t word = 0;
  while (count > 0) {
    const int64_t some = std::min(count, 8 - address % 8);
    word = word << some | (*byte_at(address) >> (8 - address % 8 - some) & ((1U << some) - 1));
    address += some;
    count -= some;
  }
  return word;
}

// `write_in_order` also clears the rest of the last byte.
void write_in_order(int64_t address, int64_t count, uint64_t word) {
  while (count > 0) {
    const int64_t some = std::min(count, 8 - address % 8);
    count -= some;
    const uint64_t part = word >> count & ((1U << some) - 1);
    *byte_at(address) = static_cast<uint8_t>((*byte_at(address) & 0xFF00 >> address % 8) |
                                             part << (8 - address % 8 - some));
    address += some;
  }
}

}  // namespace

void move_bits(int64_t address, int64_t from, int64_t count) {
  const int64_t whole = (address | from) % 8 == 0 ? count / 8 * 8 : 0;
  std::memcpy(byte_at(address), byte_at(from), whole / 8);
  for (int64_t done = whole; done < count; done += 64) {
    const int64_t some = std::min<int64_t>(64, count - done);
    write_in_order(address + done, some, read_in_order(from + done, some));
  }
}

namespace builtins {

// The estimate allows for pages at both ends that are not mapped yet.
Pair copy_bits(Execution& execution, Term owner, Word address, Term source, Word from, Word to) {
  constexpr Word kBetweenPolls = Word{8} * 32 << 10;
  const Root kept_owner(execution, owner);
  const Root kept_source(execution, source);
  const int64_t bits_a_nanosecond = (address | from) % 8 == 0 ? 16 : 2;
  for (; from < to; from += kBetweenPolls, address += kBetweenPolls) {
    const auto some = static_cast<int64_t>(std::min(kBetweenPolls, to - from));
    move_bits(static_cast<int64_t>(address), static_cast<int64_t>(from), some);
    execution.work(costs::kCopiedUnit * (some / bits_a_nanosecond));
  }
  return {};
}

// In a little-endian number, the bits that fill no whole byte come last and are the most
// significant.
Pair read_bits(Execution&, Word address, Word format) {
  const auto size = static_cast<int64_t>(format >> PELEMAY_FORMAT_SHIFT);
  uint64_t word = 0;
  const int64_t step = (format & PELEMAY_LITTLE) != 0 ? 8 : 64;
  for (int64_t done = 0; done < size; done += step)
    word |= read_in_order(static_cast<int64_t>(address) + done, std::min(step, size - done))
            << done;
  if ((format & PELEMAY_SIGNED) == 0 || size == 0) return word;
  const int64_t value = static_cast<int64_t>(word << (64 - size)) >> (64 - size);
  return {static_cast<Word>(value), static_cast<Word>(value >> 63)};
}

Pair write_bits(Execution&, Word address, Word format, Word word) {
  const auto size = static_cast<int64_t>(format >> PELEMAY_FORMAT_SHIFT);
  const int64_t step = (format & PELEMAY_LITTLE) != 0 ? 8 : 64;
  for (int64_t done = 0; done < size; done += step)
    write_in_order(static_cast<int64_t>(address) + done, std::min(step, size - done), word >> done);
  return {};
}

}  // namespace builtins
}  // namespace pelemay::runtime
