// A task input holds copies of a caller's values for other threads, since the caller's own terms
// move, and go when it dies. It also finds the original of a copy, so that results share what they
// would on one thread.
#pragma once

#include <unordered_map>

#include "runtime/builtins/builtins.hpp"

namespace pelemay::runtime {

class TaskInput {
 public:
  // These two cannot suspend, and so bail out on a value that is too large.
  Term pack(Execution& caller, Cell value);
  // `pack_elements` copies up to `count` elements, moves `list` past them, and sets `count` to how
  // many.
  Term pack_elements(Execution& caller, Cell& list, int64_t& count);
  // `cost` is about the nanoseconds that the copies took.
  [[nodiscard]] int64_t cost() const { return cost_; }

  // `remember` notes that the elements of `copy`, a list or a tuple, came from those of `original`.
  // The caller keeps `original` up to date across its suspensions.
  void remember(const Cell& original, Term copy) { source_ = {&original, copy}; }
  // `original_of` returns a kept cell. With `deep`, it also looks inside the elements.
  std::optional<Cell> original_of(Execution& caller, Term copy, bool deep);

  const OwnedEnv owner = new_env();
  ErlNifEnv* const env = owner.get();

 private:
  Term copy(Execution& caller, Cell value, int depth);
  void add_cost(Execution& caller, int64_t nanoseconds);
  std::optional<Cell> next_in_order(Execution& caller, Term copy);
  void index_parts(Execution& caller, Cell original, Term copy, int levels);

  int64_t cost_ = 0;
  std::vector<Term> made_;
  std::optional<std::pair<const Cell*, Term>> source_;
  // Results mostly name the elements in their order, which needs no hashing.
  std::vector<std::pair<Term, Cell>> in_order_;
  size_t last_found_ = 0;
  std::unordered_map<Term, Cell> originals_;
  int levels_indexed_ = 0;
};

}  // namespace pelemay::runtime
