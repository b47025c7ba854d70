#include "runtime/heap/handles.hpp"

#include <algorithm>

namespace pelemay::runtime {

void Handles::clear(Term empty_list) {
  pages_.clear();
  open_page();
  sealed_ = empty_list;
  held_ = bytes_sealed_ = 0;
}

void Handles::open_page() {
  context_.next_handle = pages_.size() * kPage;
  pages_.push_back(open_.data());
  context_.pages = pages_.data();
}

void Handles::seal(ErlNifEnv* env, size_t count) {
  const Term tuple = enif_make_tuple_from_array(env, open_.data(), count);
  sealed_ = enif_make_list_cell(env, tuple, sealed_);
  bytes_sealed_ += static_cast<int64_t>(count * sizeof(Term));
  pages_.back() = elements_of(env, tuple).data();
  open_page();
}

// The page of the mark stays if it was sealed meanwhile.
void Handles::release(ErlNifEnv* env, uint64_t mark) {
  mark = std::max(mark, held_);
  const size_t page = mark / kPage;
  context_.next_handle = page + 1 == pages_.size() ? mark : (page + 1) * kPage;
  for (Term dropped = 0; pages_.size() > page + 2; pages_.back() = open_.data()) {
    enif_get_list_cell(env, sealed_, &dropped, &sealed_);
    pages_.pop_back();
  }
}

// A few terms go as a copy and come back, so that a long call does not end a page at every
// suspension.
Term Handles::before_suspension(ErlNifEnv* env) {
  constexpr size_t kFew = 256;
  if (used() > kFew) seal(env, used());
  return enif_make_list_cell(env, enif_make_tuple_from_array(env, open_.data(), used()), sealed_);
}

void Handles::after_suspension(ErlNifEnv* env, Term root) {
  Term tuple = 0;
  PortableTerms::uncons(env, root, tuple, root);
  std::copy_n(elements_of(env, tuple).data(), used(), open_.begin());
  sealed_ = root;
  for (size_t page = pages_.size() - 1;
       page-- > 0 && PortableTerms::uncons(env, root, tuple, root);) {
    pages_[page] = elements_of(env, tuple).data();
  }
}

}  // namespace pelemay::runtime
