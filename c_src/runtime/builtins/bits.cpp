#include "runtime/builtins/bits.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/parallel/parallel_state.hpp"

namespace pelemay::runtime {
namespace {

// A store's `used` has this value while only its first writer has seen it.
constexpr int64_t kUnseen = -2;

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

Store* new_store(Execution& execution) {
  return new (execution.arena.allocate_array<Store>(1)) Store{};
}

Store* writable_store(Execution& execution, int64_t bits) {
  constexpr int64_t kLargestInArena = int64_t{16} << 10;
  constexpr int64_t kSpare = 8;
  const int64_t bytes = (bits + 7) / 8;
  Store* const store = new_store(execution);
  if (bytes > kLargestInArena) store->buffer = execution.buffers.mark();
  store->begin =
      bit_address(store->buffer ? execution.buffers.add(bytes + kSpare)
                                : execution.arena.allocate_array<uint8_t>(bytes + kSpare));
  store->used = kUnseen;
  store->limit = store->begin + 8 * bytes;
  return store;
}

Cell whole_of(Execution& execution, Store* store, int64_t bits) {
  store->used = store->end = store->begin + bits;
  auto* const cells = new_object(execution, 2);
  new (cells) PelemayBits{store->begin, store->end, store};
  return object_cell(cells, PELEMAY_BITS);
}

// `stays` tells whether a binary's bytes keep their address across a suspension. A small binary is
// on the process's heap, and the VM shows an unaligned one as a copy that lasts for one activation.
bool stays(Execution& execution, Term term, const ErlNifBinary& binary) {
  ErlNifBinary again;
  return binary.size > kLargestHeapBinary &&
         enif_inspect_binary(execution.env, term, &again) != 0 && again.data == binary.data;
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

Cell open_bits_to_append(Execution& execution, Cell value) {
  const bool is_term = value.tag == PELEMAY_TERM;
  if (is_term ? !is_bitstring(execution.env, value.word) : !is_object(value, PELEMAY_BITS))
    execution.bail_out(BailoutReason::OddTarget);
  if (is_term && as_integer(builtins::bit_size(execution, value)) > int64_t{8} * kMostBytesToCopy)
    execution.bail_out(BailoutReason::LongAppend);
  return builtins::open_bits(execution, value);
}

namespace builtins {

Cell bit_size(Execution& execution, Cell term) {
  if (const auto extent = execution.facts.sub_binaries.extent_of(term.word))
    return integer_cell(extent->bits);
  ErlNifBinary binary;
  if (enif_inspect_binary(execution.env, term.word, &binary) == 0)
    execution.bail_out(BailoutReason::OddBits);
  return integer_cell(8 * static_cast<int64_t>(binary.size));
}

Cell open_bits(Execution& execution, Cell value) {
  if (is_object(value, PELEMAY_BITS)) return value;
  if (value.tag != PELEMAY_TERM) execution.bail_out(BailoutReason::OddBits);
  const auto extent = execution.facts.sub_binaries.extent_of(value.word);
  if (extent && !extent->aligned && extent->bits > int64_t{8} * kMostBytesToAlign)
    execution.bail_out(BailoutReason::LongUnaligned);
  ErlNifBinary binary;
  if (enif_inspect_binary(execution.env, value.word, &binary) == 0)
    execution.bail_out(BailoutReason::OddBits);

  Store* const store = new_store(execution);
  store->term = execution.keep(value);
  store->begin = bit_address(binary.data);
  execution.count(costs::kOpenBits);
  if (!stays(execution, value.word, binary)) {
    auto* const copy = execution.arena.allocate_array<uint8_t>(binary.size);
    std::copy_n(binary.data, binary.size, copy);
    store->begin = bit_address(copy);
    execution.count(costs::kCopiedUnit * static_cast<int64_t>(binary.size));
  } else if (execution.parallel && execution.parallel->kernel &&
             binary.size > ParallelState::kLeastShared) {
    execution.parallel->pin(value.word, binary.data);
  }
  return whole_of(execution, store, 8 * static_cast<int64_t>(binary.size));
}

Cell new_bits(Execution& execution, Cell count) {
  return whole_of(execution, writable_store(execution, as_integer(count)), as_integer(count));
}

Cell grow_bits(Execution& execution, Cell store, Cell from, Cell to, Cell more) {
  constexpr int64_t kLeast = int64_t{8} * 48;
  constexpr int64_t kLarge = int64_t{8} * 16 << 10;
  const int64_t size = as_integer(to) - as_integer(from);
  const int64_t expected = std::exchange(execution.expected_bits, 0);
  // An append that is large by itself repays its copy, and is often the last.
  const int64_t spare = as_integer(more) > size / 16 && size > kLarge ? 0 : size;
  const int64_t extra = std::max({as_integer(more), expected, expected == 0 ? kLeast : 0, spare});
  Store* const larger = writable_store(execution, size + extra);
  copy_bits(execution, integer_cell(larger->begin), from, to);

  const auto* const old = std::bit_cast<Store*>(store.word);
  if (old != nullptr && old->used == kUnseen && old->buffer) execution.buffers.drop(*old->buffer);
  execution.count(costs::kGrowBits);
  return integer_cell(std::bit_cast<int64_t>(larger));
}

// The estimate allows for pages at both ends that are not mapped yet.
Cell copy_bits(Execution& execution, Cell address, Cell from, Cell to) {
  constexpr int64_t kBetweenPolls = int64_t{8} * 32 << 10;
  const int64_t count = as_integer(to) - as_integer(from);
  const int64_t bits_a_nanosecond = (address.word | from.word) % 8 == 0 ? 16 : 2;
  for (int64_t done = 0; done < count; done += kBetweenPolls) {
    const int64_t some = std::min(kBetweenPolls, count - done);
    move_bits(as_integer(address) + done, as_integer(from) + done, some);
    execution.work(costs::kCopiedUnit * (some / bits_a_nanosecond));
  }
  return {};
}

// In a little-endian number, the bits that fill no whole byte come last and are the most
// significant.
Cell read_bits(Execution&, Cell address, Cell format) {
  const int64_t size = as_integer(format) >> PELEMAY_FORMAT_SHIFT;
  uint64_t word = 0;
  const int64_t step = (format.word & PELEMAY_LITTLE) != 0 ? 8 : 64;
  for (int64_t done = 0; done < size; done += step)
    word |= read_in_order(as_integer(address) + done, std::min(step, size - done)) << done;
  if ((format.word & PELEMAY_SIGNED) == 0 || size == 0) return {0, word};
  const int64_t value = static_cast<int64_t>(word << (64 - size)) >> (64 - size);
  return {value >> 63, static_cast<uint64_t>(value)};
}

Cell write_bits(Execution&, Cell address, Cell format, Cell word) {
  const int64_t size = as_integer(format) >> PELEMAY_FORMAT_SHIFT;
  const int64_t step = (format.word & PELEMAY_LITTLE) != 0 ? 8 : 64;
  for (int64_t done = 0; done < size; done += step)
    write_in_order(as_integer(address) + done, std::min(step, size - done), word.word >> done);
  return {};
}

}  // namespace builtins
}  // namespace pelemay::runtime
