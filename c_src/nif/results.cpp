#include "nif/results.hpp"

#include <new>
#include <span>

#include "runtime/compile_thread.hpp"

namespace pelemay::nif {

struct Results::Chunk {
  static constexpr int64_t kCapacity = PELEMAY_MAX_BLOCK;

  Chunk* previous;
  int64_t count;
  std::array<int64_t, kCapacity> words;
  std::array<uint8_t, kCapacity> kinds;
};

namespace {

// One call makes a list several times faster than a call for each cell, but only as a whole list:
// it takes no tail. This many cells take about a slice.
constexpr int64_t kLongestTail = int64_t{160} << 10;
constexpr Slice::Duration kTailCell{3};

// The VM's allocator keeps freed pages, where malloc would fault them in again for every call.
void* allocate(size_t bytes) {
  void* memory = enif_alloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

// So that a call with one chunk does not allocate.
thread_local void* spare_chunk = nullptr;

template <typename Terms>
Term make_integer(ErlNifEnv* env, int64_t word) {
  return Terms::excess(word) == 0 ? Terms::make_small(word) : enif_make_int64(env, word);
}

Term make_float(ErlNifEnv* env, int64_t word) {
  return enif_make_double(env, std::bit_cast<double>(word));
}

template <typename Terms>
void make_integers(ErlNifEnv* env, std::span<const int64_t> words, Term* terms) {
  // With no branch, so that this is vector code.
  uint64_t lost = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    terms[i] = Terms::make_small(words[i]);
    lost |= Terms::excess(words[i]);
  }
  if (lost == 0) return;
  for (size_t i = 0; i < words.size(); ++i) terms[i] = make_integer<Terms>(env, words[i]);
}

template <typename Terms>
void make_terms(ErlNifEnv* env, std::span<const int64_t> words, const uint8_t* each_kind,
                KindSet kinds, const AtomTable& atoms, Term* terms) {
  if (kinds == KindSet{Kind::Integer}) return make_integers<Terms>(env, words, terms);
  for (size_t i = 0; i < words.size(); ++i) {
    switch (static_cast<Kind>(each_kind[i])) {
      case Kind::Float: terms[i] = make_float(env, words[i]); break;
      case Kind::Integer: terms[i] = make_integer<Terms>(env, words[i]); break;
      default: terms[i] = atoms.at(words[i]);
    }
  }
}

}  // namespace

// Unmapping many megabytes takes too long for a scheduler.
Results::~Results() {
  const auto free_all = [last = last_] {
    for (Chunk* chunk = last; chunk != nullptr;) enif_free(std::exchange(chunk, chunk->previous));
  };
  if (size_ <= kLongestTail) {
    free_all();
    return;
  }
  try {
    CompileThread::instance().post(CompileThread::Urgency::Wanted, free_all);
  } catch (const std::bad_alloc&) {
    free_all();
  }
}

void Results::make_room(PelemayBlock& block) {
  if (last_ == nullptr || last_->count + block.count > Chunk::kCapacity) {
    void* spare = std::exchange(spare_chunk, nullptr);
    auto* chunk = new (spare != nullptr ? spare : allocate(sizeof(Chunk))) Chunk;
    chunk->previous = std::exchange(last_, chunk);
    chunk->count = 0;
  }
  // Every block but the last is a power of two, so a short one still has room for its padding.
  block.out_words = &last_->words[last_->count];
  block.out_kinds = &last_->kinds[last_->count];
  last_->count += block.count;
  size_ += block.count;
}

void Results::drop_last() {
  size_ -= last_->count;
  void* unused = std::exchange(spare_chunk, std::exchange(last_, last_->previous));
  if (unused != nullptr) enif_free(unused);
}

template <typename Terms>
bool Results::build(ErlNifEnv* env, Term& list, KindSet kinds, const AtomTable& atoms,
                    Slice& slice) {
  if (!std::exchange(has_tail_, true)) {
    list = last_ == nullptr ? enif_make_list(env, 0) : build_tail<Terms>(env, kinds, atoms, slice);
  }
  while (last_ != nullptr && !slice.is_over()) {
    std::array<Term, Chunk::kCapacity> terms;
    make_terms<Terms>(env, std::span(last_->words).first(last_->count), last_->kinds.data(), kinds,
                      atoms, terms.data());
    for (int64_t i = last_->count; i-- > 0;) list = enif_make_list_cell(env, terms[i], list);
    drop_last();
  }
  return last_ == nullptr;
}

template <typename Terms>
Term Results::build_tail(ErlNifEnv* env, KindSet kinds, const AtomTable& atoms, Slice& slice) {
  const int64_t capacity = std::min(size_, kLongestTail);
  std::array<Term, Chunk::kCapacity> few;
  const std::unique_ptr<void, decltype(&enif_free)> many(
      capacity > std::ssize(few) ? allocate(capacity * sizeof(Term)) : nullptr, enif_free);
  Term* const end = (many ? static_cast<Term*>(many.get()) : few.data()) + capacity;

  int64_t made = 0;
  do {
    made += last_->count;
    make_terms<Terms>(env, std::span(last_->words).first(last_->count), last_->kinds.data(), kinds,
                      atoms, end - made);
    drop_last();
  } while (last_ != nullptr && made + last_->count <= capacity && !slice.is_over(made * kTailCell));
  return enif_make_list_from_array(env, end - made, static_cast<unsigned>(made));
}

template bool Results::build<InlineTerms>(ErlNifEnv*, Term&, KindSet, const AtomTable&, Slice&);
template bool Results::build<PortableTerms>(ErlNifEnv*, Term&, KindSet, const AtomTable&, Slice&);

}  // namespace pelemay::nif
