// These builtins turn bitstrings into views and back. A long binary of the VM's is viewed where it
// is. Any other bits are in a store, which is a binary of its own if it is long, and otherwise a
// part of a chunk. Either way the VM frees the bits once no root holds their owner.
#include <algorithm>
#include <new>
#include <utility>

#include "runtime/builtins/bits.hpp"
#include "runtime/terms/conversions.hpp"

namespace pelemay::runtime {
namespace {

// These are numbers of bytes. A store's bits start at an offset that suits vectors.
constexpr int64_t kLargestInChunk = 512;
constexpr int64_t kBeforeBits = 32;
constexpr int64_t kAfterBits = 8;
constexpr int64_t kLongestDecoded = 256;

// No bits end at this store's `used`, so a program never writes to it.
PelemayStore read_only = {.used = -1};

bool is_in_chunk(const PelemayStore& store) {
  return store.limit - store.begin <= 8 * kLargestInChunk;
}

// Chunks grow, so that a short call takes little memory and a long one few binaries.
uint8_t* take_from_chunk(Execution& execution, size_t bytes) {
  constexpr size_t kFirst = 1024;
  constexpr size_t kLargest = size_t{32} << 10;
  std::span<uint8_t>& free = execution.free_in_chunk;
  if (free.size() < bytes) {
    const size_t size = std::clamp(execution.bytes_in_binaries(), kFirst, kLargest);
    uint8_t* first = nullptr;
    execution.lasting.chunk = execution.new_binary(size, first);
    free = {first, size};
  }
  return std::exchange(free, free.subspan(bytes)).data();
}

// `new_store` returns a view of the first `size` bits of a store with room for `capacity`.
View new_store(Execution& execution, int64_t size, int64_t capacity) {
  const int64_t bytes = (capacity + 63) / 64 * 8;
  const size_t whole = kBeforeBits + bytes + kAfterBits;
  uint8_t* memory = bytes <= kLargestInChunk ? take_from_chunk(execution, whole) : nullptr;
  const Term owner =
      memory != nullptr ? execution.lasting.chunk : execution.new_binary(whole, memory);
  const int64_t begin = bit_address(memory + kBeforeBits);
  return {owner, new (memory) PelemayStore{begin, begin + size, begin + 8 * bytes}, begin,
          begin + size};
}

// `stays` tells whether a binary's bytes keep their address across a suspension. A small binary is
// on the process's heap, and the VM shows an unaligned one as a copy that lasts for one activation.
bool stays(Execution& execution, Term term, const ErlNifBinary& binary) {
  ErlNifBinary again;
  return binary.size > kLargestHeapBinary &&
         enif_inspect_binary(execution.env, term, &again) != 0 && again.data == binary.data;
}

Term copy_of(Execution& execution, const View& view) {
  execution.count(costs::kCopiedUnit * (view.size() / (view.from % 8 == 0 ? 32 : 2)));
  if (view.size() > 8 * kLargestHeapBinary) execution.heap.pin();
  Term copy = 0;
  uint8_t* const bytes = enif_make_new_binary(execution.env, view.size() / 8, &copy);
  move_bits(bit_address(bytes), view.from, view.size());
  return copy;
}

// erl_nif makes a bitstring of an odd size only from the external term format.
Term decode_odd_bits(Execution& execution, const View& view) {
  constexpr uint8_t kVersion = 131;
  constexpr uint8_t kBitBinary = 77;
  constexpr size_t kHead = 7;
  execution.count({40 + view.size() / 4});
  execution.heap.pin();
  const int64_t bytes = (view.size() + 7) / 8;
  std::array<uint8_t, kHead + kLargestInChunk> encoded = {kVersion, kBitBinary};
  encoded[4] = static_cast<uint8_t>(bytes >> 8);
  encoded[5] = static_cast<uint8_t>(bytes);
  encoded[6] = static_cast<uint8_t>(view.size() % 8);
  move_bits(bit_address(&encoded[kHead]), view.from, view.size());
  Term term = 0;
  if (enif_binary_to_term(execution.env, encoded.data(), kHead + bytes, &term, 0) == 0)
    execution.bail_out(BailoutReason::OutOfMemory);
  return term;
}

// A sub-binary from erl_nif has only whole bytes.
Term part_of_owner(Execution& execution, const View& view) {
  ErlNifEnv* const env = execution.env;
  ErlNifBinary whole;
  enif_inspect_binary(env, view.owner, &whole);
  const int64_t offset = view.from - bit_address(whole.data);
  if (view.size() == 8 * static_cast<int64_t>(whole.size)) return view.owner;
  execution.count(costs::kOpenBits);
  if ((offset | view.size()) % 8 == 0)
    return enif_make_sub_binary(env, view.owner, offset / 8, view.size() / 8);
  const Term part = enif_make_tuple3(env, view.owner, InlineTerms::small(offset),
                                     InlineTerms::small(view.size()));
  return execution.upcall(make_tagged(env, "bits", part));
}

}  // namespace

View view_of(Execution& execution, Term bitstring) {
  const auto extent = execution.facts.sub_binaries.extent_of(bitstring);
  if (extent && !extent->aligned && extent->bits > int64_t{8} * kMostBytesToAlign)
    execution.bail_out(BailoutReason::LongUnaligned);
  ErlNifBinary binary;
  if (enif_inspect_binary(execution.env, bitstring, &binary) == 0)
    execution.bail_out(BailoutReason::OddBits);
  execution.count(costs::kOpenBits);

  const auto size = static_cast<int64_t>(binary.size);
  const int64_t first = bit_address(binary.data);
  if (stays(execution, bitstring, binary)) return {bitstring, &read_only, first, first + 8 * size};
  const View copy = new_store(execution, 8 * size, 8 * size);
  std::copy_n(binary.data, size, byte_at(copy.from));
  execution.count(costs::kCopiedUnit * size);
  return copy;
}

View view_to_append(Execution& execution, Term bitstring) {
  if (!is_bitstring(execution.env, bitstring)) execution.bail_out(BailoutReason::OddTarget);
  if (builtins::bit_size(execution, bitstring).first > Word{8} * kMostBytesToCopy)
    execution.bail_out(BailoutReason::LongAppend);
  return view_of(execution, bitstring);
}

Pair opened(Execution& execution, const View& view) {
  std::ranges::copy(std::array{std::bit_cast<int64_t>(view.store), view.from, view.to},
                    execution.results);
  return {view.owner, static_cast<Word>(view.opened)};
}

// As in the VM, a long part is a sub-binary, and a short one is a copy that keeps nothing alive.
Term term_of(Execution& execution, const View& view) {
  const bool is_odd = (view.from | view.size()) % 8 != 0;
  const bool is_copied = view.size() <= 8 * (is_odd ? kLongestDecoded : kLargestHeapBinary) ||
                         (view.store != &read_only && is_in_chunk(*view.store));
  if (!is_copied) return part_of_owner(execution, view);
  return view.size() % 8 == 0 ? copy_of(execution, view) : decode_odd_bits(execution, view);
}

namespace builtins {

Pair bit_size(Execution& execution, Term term) {
  if (const auto extent = execution.facts.sub_binaries.extent_of(term)) return extent->bits;
  ErlNifBinary binary;
  if (enif_inspect_binary(execution.env, term, &binary) == 0)
    execution.bail_out(BailoutReason::OddBits);
  return 8 * binary.size;
}

Pair open_bits(Execution& execution, Term bitstring) {
  return opened(execution, view_of(execution, bitstring));
}

Pair new_bits(Execution& execution, Word count) {
  const auto size = static_cast<int64_t>(count);
  return opened(execution, new_store(execution, size, size));
}

Pair grow_bits(Execution& execution, Term owner, Word from, Word to, Word count) {
  constexpr int64_t kLeast = int64_t{8} * 48;
  constexpr int64_t kLarge = int64_t{8} * 16 << 10;
  const auto size = static_cast<int64_t>(to - from);
  const auto more = static_cast<int64_t>(count);
  const int64_t expected = std::exchange(execution.expected_bits, 0);
  // An append that is large by itself repays its copy, and is often the last.
  const int64_t spare = more > size / 16 && size > kLarge ? 0 : size;
  const int64_t extra = std::max({more, expected, expected == 0 ? kLeast : 0, spare});
  View larger = new_store(execution, size, size + extra);
  larger.store->used = -1;
  execution.count(costs::kGrowBits);

  const Root new_owner(execution, larger.owner);
  copy_bits(execution, larger.owner, larger.from, owner, from, to);
  larger.owner = new_owner;
  return opened(execution, larger);
}

Pair bits_term(Execution& execution, Term owner, Word store, Word from, Word to) {
  return term_of(execution, {owner, std::bit_cast<PelemayStore*>(store), static_cast<int64_t>(from),
                             static_cast<int64_t>(to)});
}

}  // namespace builtins
}  // namespace pelemay::runtime
