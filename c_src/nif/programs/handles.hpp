// Numbers for the terms that a call's memory refers to. Terms move at a pause, so each page of them
// is handed to the VM as a tuple, and from then on is read in that tuple.
#pragma once

#include <array>
#include <vector>

#include "nif/programs/cells.hpp"

namespace pelemay::nif {

class Handles {
 public:
  void clear(Term empty_list);

  uint64_t add(ErlNifEnv* env, Term term) {
    const uint64_t handle = mark();
    open_[used_] = term;
    if (++used_ == kPage) seal(env);
    return handle;
  }

  [[nodiscard]] Term at(uint64_t handle) const {
    return pages_[handle >> PELEMAY_PAGE_SHIFT][handle % kPage];
  }
  // Valid until the next `add` or pause.
  [[nodiscard]] const Term* const* pages() const { return pages_.data(); }

  [[nodiscard]] uint64_t mark() const { return (pages_.size() - 1) * kPage + used_; }
  void release(ErlNifEnv* env, uint64_t mark);

  // Keeps those so far from being released, until `hold_none`.
  void hold_all() { held_ = mark(); }
  void hold_none() { held_ = 0; }
  [[nodiscard]] int64_t bytes_sealed() const { return bytes_sealed_; }

  // The root that holds them all, and its return after a pause.
  Term before_pause(ErlNifEnv* env);
  void after_pause(ErlNifEnv* env, Term root);

 private:
  static constexpr size_t kPage = size_t{1} << PELEMAY_PAGE_SHIFT;

  void seal(ErlNifEnv* env);

  std::vector<const Term*> pages_;  // the last is `open_`
  Term sealed_ = 0;                 // a list of the others' tuples, newest first
  size_t used_ = 0;
  uint64_t held_ = 0;
  int64_t bytes_sealed_ = 0;
  std::array<Term, kPage> open_;
};

}  // namespace pelemay::nif
