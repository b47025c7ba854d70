#include "runtime/blocks/results.hpp"

#include <new>
#include <span>

#include "runtime/heap/release_thread.hpp"

namespace pelemay::runtime {

// Each word is turned into a term in place. Pages that a short list never reaches are never
// touched.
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

Term make_float(ErlNifEnv* env, uint64_t word) {
  return enif_make_double(env, std::bit_cast<double>(word));
}

void make_terms(ErlNifEnv* env, std::span<uint64_t> words, const uint8_t* each_kind,
                Results::Format format) {
  const auto& [kinds, atoms, inline_terms] = format;
  if (kinds == KindSet{Kind::Integer} && inline_terms && InlineTerms::make_all_small(words)) return;
  if (kinds == KindSet{Kind::Float}) {
    // A constant is one term on the BEAM, however often it is in the list.
    uint64_t bits = 0;
    Term last = 0;
    for (uint64_t& word : words) {
      if (last == 0 || word != bits) last = make_float(env, bits = word);
      word = last;
    }
    return;
  }
  for (uint64_t& word : words) {
    switch (static_cast<Kind>(*each_kind++)) {
      case Kind::Float: word = make_float(env, word); break;
      case Kind::Integer: word = make_integer(env, inline_terms, static_cast<int64_t>(word)); break;
      default: word = atoms.at(static_cast<int64_t>(word));
    }
  }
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

// `fill_last` fills the last chunk with results from the end of the one before it.
void Results::fill_last() {
  Chunk* previous = last_->previous;
  if (previous == nullptr) return;
  const int64_t kept = previous->count = std::exchange(last_->count, kChunkSize);
  const auto fill = [kept](auto& column, const auto& before) {
    std::shift_right(column.begin(), column.end(), kChunkSize - kept);
    std::copy(before.begin() + kept, before.end(), column.begin());
  };
  fill(last_->words, previous->words);
  fill(last_->kinds, previous->kinds);
}

void Results::drop_last() {
  void* unused = std::exchange(spare_chunk, std::exchange(last_, last_->previous));
  if (unused != nullptr) enif_free(unused);
}

// `take_terms` turns a few of the last results into terms, and returns those.
std::span<const Term> Results::take_terms(ErlNifEnv* env, const Format& format) {
  constexpr int64_t kAtOnce = 2048;
  const int64_t count = std::min(last_->count, kAtOnce);
  last_->count -= count;
  const auto terms = std::span(last_->words).subspan(last_->count, count);
  make_terms(env, terms, &last_->kinds[last_->count], format);
  return terms;
}

Term Results::build_tail(ErlNifEnv* env, const Format& format, Slice* slice) {
  if (last_ == nullptr) return enif_make_list(env, 0);
  fill_last();
  const int64_t end = last_->count;
  do {
    take_terms(env, format);
  } while (last_->count > 0 && (slice == nullptr || !slice->is_over()));
  return enif_make_list_from_array(env, last_->words.data() + last_->count, end - last_->count);
}

bool Results::build_rest(Activation& now, const Format& format) {
  for (;;) {
    if (last_ != nullptr && last_->count == 0) drop_last();
    if (last_ == nullptr || now.slice.is_over()) return last_ == nullptr;
    const std::span<const Term> terms = take_terms(now.env, format);
    for (size_t i = terms.size(); i-- > 0;)
      now.root = enif_make_list_cell(now.env, terms[i], now.root);
  }
}

}  // namespace pelemay::runtime
