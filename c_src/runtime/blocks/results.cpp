#include "runtime/blocks/results.hpp"

#include <algorithm>
#include <new>
#include <span>

#include "erts/heap.hpp"
#include "runtime/heap/release_thread.hpp"

namespace pelemay::runtime {

// Pages that a short list never reaches are never touched.
struct Results::Chunk {
  Chunk* previous;
  int64_t count;
  std::array<uint64_t, kChunkSize> words;
  std::array<uint8_t, kChunkSize> kinds;
};

namespace {

static_assert(Results::kChunkSize % PELEMAY_MAX_BLOCK == 0);

// Each scheduler keeps one chunk, so that most calls neither allocate nor fault pages in.
thread_local void* spare_chunk = nullptr;

// This loop has no branch, so that it is vectorised.
bool are_all_small(std::span<const uint64_t> words) {
  uint64_t spread = 0;
  for (const uint64_t word : words) spread |= word + (uint64_t{1} << (63 - PELEMAY_SMALL_SHIFT));
  return spread >> (64 - PELEMAY_SMALL_SHIFT) == 0;
}

Term prepend(ErlNifEnv* env, std::span<const uint64_t> words, const uint8_t* each_kind,
             const Results::Format& format, Term tail) {
  const int64_t count = std::ssize(words);
  const auto term_at = [&](int64_t i) {
    const auto word = static_cast<int64_t>(words[i]);
    switch (format.kinds.size() == 1 ? format.kinds.first() : static_cast<Kind>(each_kind[i])) {
      case Kind::Float: return enif_make_double(env, std::bit_cast<double>(word));
      case Kind::Integer: return make_integer(env, format.inline_terms, word);
      default: return format.atoms.at(word);
    }
  };
  if (!format.inline_terms) {
    for (int64_t i = count; i-- > 0;) tail = enif_make_list_cell(env, term_at(i), tail);
    return tail;
  }
  if (format.kinds == KindSet{Kind::Integer} && are_all_small(words)) {
    return new_list(env, count, tail,
                    [&](int64_t i) { return InlineTerms::small(static_cast<int64_t>(words[i])); });
  }
  if (format.kinds != KindSet{Kind::Float}) return new_list(env, count, tail, term_at);
  // A constant is one term on the BEAM, however often it is in the list.
  if (std::ranges::adjacent_find(words, std::not_equal_to{}) == words.end())
    return new_list(env, count, tail, [real = term_at(0)](int64_t) { return real; });
  return new_floats(env, count, tail, [&](int64_t i) { return words[i]; });
}

}  // namespace

Results::~Results() {
  if (last_ != nullptr) drop_last();
  if (last_ == nullptr) return;

  release_memory(size_ * kBytesEach, [last = last_] {
    for (Chunk* chunk = last; chunk != nullptr;) enif_free(std::exchange(chunk, chunk->previous));
  });
}

void Results::reserve(PelemayBlock& block, Budget& budget) {
  if (last_ == nullptr || last_->count == kChunkSize) {
    if (last_ != nullptr) budget.take(sizeof(Chunk));
    void* memory = std::exchange(spare_chunk, nullptr);
    if (memory == nullptr) memory = enif_alloc(sizeof(Chunk));
    if (memory == nullptr) throw std::bad_alloc();
    auto* chunk = new (memory) Chunk;
    chunk->previous = std::exchange(last_, chunk);
    chunk->count = 0;
  }
  // Every block but the last has the same size, a power of two, so any block fits with its padding.
  block.out_words = reinterpret_cast<int64_t*>(&last_->words[last_->count]);
  block.out_kinds = &last_->kinds[last_->count];
  last_->count += block.count;
  size_ += block.count;
}

void Results::drop_last() {
  void* unused = std::exchange(spare_chunk, std::exchange(last_, last_->previous));
  if (unused != nullptr) enif_free(unused);
}

bool Results::build(Activation& now, const Format& format) {
  constexpr int64_t kAtOnce = 2048;
  while (last_ != nullptr) {
    const int64_t count = std::min(last_->count, kAtOnce);
    const int64_t first = last_->count -= count;
    now.root = prepend(now.env, std::span(last_->words).subspan(first, count), &last_->kinds[first],
                       format, now.root);
    if (first == 0) drop_last();
    if (last_ != nullptr && now.slice.is_over()) return false;
  }
  return true;
}

}  // namespace pelemay::runtime
