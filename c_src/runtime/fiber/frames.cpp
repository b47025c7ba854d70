#include "runtime/fiber/frames.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/heap/release_thread.hpp"

namespace pelemay::runtime {
namespace {

constexpr size_t kFirstSize = size_t{256} << 10;

}  // namespace

// With no memory yet, the first frame is past the end.
void Frames::start() {
  sealed_ = kNil;
  context_.frames = memory_ != nullptr ? memory_ : std::bit_cast<char*>(uintptr_t{1});
  context_.frames_end = memory_ != nullptr ? memory_ + size_ - kLargestFrame : nullptr;
  context_.saved_begin = context_.saved_top = terms_.data();
  context_.saved_end = terms_.data() + terms_.size() - kPage;
}

void Frames::shrink() {
  if (size_ > kFirstSize) drop();
}

void Frames::drop() {
  budget_.give_back(size_);
  release_memory(size_, [memory = memory_] { std::free(memory); });
  memory_ = nullptr;
  size_ = 0;
}

// The C library moves a large block by remapping its pages, with no copy.
void Frames::grow() {
  const size_t used = memory_ == nullptr ? 0 : context_.frames - memory_;
  const size_t more = std::max(size_ / 2, kFirstSize);
  budget_.take(more);
  auto* const larger = static_cast<char*>(std::realloc(memory_, size_ + more));
  if (larger == nullptr) {
    budget_.give_back(more);
    throw std::bad_alloc();
  }
  memory_ = larger;
  size_ += more;
  context_.frames_end = memory_ + size_ - kLargestFrame;
  context_.frames = memory_ + used;
}

// `seal` moves the oldest terms into tuples. A 0 stands for an absent term, so any term will do for
// it.
void Frames::seal(ErlNifEnv* env, size_t count) {
  std::replace(terms_.data(), terms_.data() + count, Term{0}, kNil);
  for (size_t from = 0; from < count; from += kPage) {
    const Term tuple =
        enif_make_tuple_from_array(env, terms_.data() + from, std::min(kPage, count - from));
    sealed_ = enif_make_list_cell(env, tuple, sealed_);
  }
  context_.saved_top =
      std::shift_left(terms_.data(), context_.saved_top, static_cast<ptrdiff_t>(count));
}

void Frames::refill(ErlNifEnv* env, size_t count) {
  for (Term tuple = 0; saved() < count && PortableTerms::uncons(env, sealed_, tuple, sealed_);) {
    int size = 0;
    const Term* elements = nullptr;
    enif_get_tuple(env, tuple, &size, &elements);
    std::copy_backward(terms_.data(), context_.saved_top, context_.saved_top + size);
    std::copy_n(elements, size, terms_.data());
    context_.saved_top += size;
  }
}

Term Frames::before_suspension(ErlNifEnv* env) {
  if (saved() > 0) seal(env, saved());
  return sealed_;
}

}  // namespace pelemay::runtime
