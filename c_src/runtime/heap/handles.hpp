// Handles are numbers for the terms that a call's memory refers to. Terms move at a suspension, so
// each page of them is handed to the VM as a tuple, and from then on is read in that tuple.
#pragma once

#include <array>
#include <vector>

#include "runtime/heap/cells.hpp"

namespace pelemay::runtime {

class Handles {
 public:
  explicit Handles(PelemayContext& context) : context_(context) {
    context.open_page = open_.data();
  }

  void clear(Term empty_list);

  uint64_t add(ErlNifEnv* env, Term term) {
    const uint64_t handle = context_.next_handle++;
    open_[handle % kPage] = term;
    if (used() == 0) seal(env, kPage);
    return handle;
  }

  [[nodiscard]] Term at(uint64_t handle) const {
    return pages_[handle >> PELEMAY_PAGE_SHIFT][handle % kPage];
  }

  [[nodiscard]] uint64_t mark() const { return context_.next_handle; }
  void release(ErlNifEnv* env, uint64_t mark);

  // `hold_all` keeps the handles so far from being released, until `hold_none`.
  void hold_all() { held_ = mark(); }
  void hold_none() { held_ = 0; }
  [[nodiscard]] int64_t bytes_sealed() const { return bytes_sealed_; }

  // These two make the root that holds all the terms, and take it back after a suspension.
  Term before_suspension(ErlNifEnv* env);
  void after_suspension(ErlNifEnv* env, Term root);

 private:
  static constexpr size_t kPage = size_t{1} << PELEMAY_PAGE_SHIFT;

  [[nodiscard]] size_t used() const { return mark() % kPage; }
  void seal(ErlNifEnv* env, size_t count);
  void open_page();

  PelemayContext& context_;

  std::vector<const Term*> pages_;  // the last is `open_`
  Term sealed_ = 0;                 // a list of the others' tuples, newest first

  uint64_t held_ = 0;
  int64_t bytes_sealed_ = 0;
  std::array<Term, kPage> open_;
};

}  // namespace pelemay::runtime
