// A task input holds copies of a caller's terms for other threads, since the caller's own terms
// move, and go when it dies.
#pragma once

#include "runtime/builtins/builtins.hpp"

namespace pelemay::runtime {

class TaskInput {
 public:
  // These two cannot suspend, and so bail out on a term that is too large.
  Term pack(Execution& caller, Term term) { return copy(caller, term, 0); }
  // `pack_elements` copies up to `count` elements, moves `list` past them, and sets `count` to how
  // many.
  Term pack_elements(Execution& caller, Term& list, int64_t& count);
  // `cost` is about the nanoseconds that the copies took.
  [[nodiscard]] int64_t cost() const { return cost_; }
  // `holds` tells whether a term's words are in this input's environment.
  [[nodiscard]] bool holds(Term term) const;

  const OwnedEnv owner = new_env();
  ErlNifEnv* const env = owner.get();

 private:
  Term copy(Execution& caller, Term term, int depth);
  Term copy_cells(Execution& caller, Term& list, int64_t& count, int64_t most_cost, int depth);
  void make_room(int64_t words);
  void add_cost(Execution& caller, int64_t nanoseconds);

  int64_t cost_ = 0;
  std::vector<Area> areas_;
  std::pair<Term, Term> last_keys_;  // of a small map, and their copy
};

}  // namespace pelemay::runtime
