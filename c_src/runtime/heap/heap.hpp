// A Heap is an execution's view of the heap that it allocates on. It keeps the program's pointers
// in step with the VM's, tells when a garbage collection is due, and chooses the heap's size.
//
// Allocation never suspends. It spills into a fragment if it must, and the next poll collects. The
// VM copies a fragment whole, garbage and all, so a collection falls due just before the heap is
// full.
#pragma once

#include <optional>

#include "erts/heap.hpp"
#include "pelemay/program_abi.h"

namespace pelemay::runtime {

class Heap {
 public:
  explicit Heap(PelemayContext& context) : context_(context) {}

  // A task's environment is never collected.
  void start(bool is_collected);
  // Each activation starts with `attach`. One that suspends calls `detach` and then makes its root,
  // which the next gives to `attach`. `detach` returns a number that no other suspension has.
  Term detach();
  void attach(ErlNifEnv* env, Term root = 0);

  // The VM's pointer is the true one between these two calls, and the program's is otherwise.
  void take_from_program() { area_->top = context_.heap_top; }
  void give_to_program() {
    update();
    context_.heap_top = area_->top;
  }

  // `grow` makes room for the program's next allocation.
  void grow(int64_t words);
  // `update` notices whatever has been allocated through the environment.
  void update() {
    if (area_->end != end_ || area_->top > context_.heap_end) [[unlikely]]
      overflow();
    top_ = area_->top;
  }
  // `pin` must follow whatever makes the VM, the runtime or an older term refer to a new one.
  void pin() { ++context_.epoch; }
  // The words of a term for which `may_be_taken_back` holds may yet become another term.
  [[nodiscard]] bool may_be_taken_back(Term term) const {
    const Term* const words = InlineTerms::words(term);
    return !InlineTerms::is_immediate(term) && words >= begin_ && words < end_;
  }

  [[nodiscard]] bool is_due() const { return is_due_; }
  [[nodiscard]] int64_t room() const { return area_->room(); }
  // `allocated` counts the words since the latest collection that the call asked for.
  [[nodiscard]] int64_t allocated() const { return in_earlier_areas_ + (top_ - begin_); }
  // `wanted` is the size in words that the heap should have after a collection now.
  [[nodiscard]] int64_t wanted() const;
  void collected(int64_t survivors);
  // `lasting` estimates the words that the call has made to keep, if it has seen a collection.
  [[nodiscard]] std::optional<int64_t> lasting() const;

  [[nodiscard]] bool is_well_formed(Term small_map_header) const {
    return erts::is_well_formed(begin_, *area_, small_map_header);
  }

 private:
  void overflow();
  void enter_area(Term* begin);

  PelemayContext& context_;
  ErlNifEnv* env_ = nullptr;
  Area* area_ = nullptr;
  // These are the first word that the call has in this area, and the area as it was last seen.
  Term* begin_ = nullptr;
  Term* top_ = nullptr;
  Term* end_ = nullptr;
  bool is_collected_ = true;
  bool is_in_fragment_ = false;
  bool is_due_ = false;

  // At a suspension, these tell whether the VM has collected meanwhile.
  const Term* canary_ = nullptr;
  Term canary_number_ = 0;

  int64_t in_earlier_areas_ = 0;
  int64_t in_earlier_periods_ = 0;  // between collections
  int64_t lasting_ = 0;
  int64_t survivors_ = 0;           // of the latest collection
  std::optional<double> survival_;  // the share of the latest period's words that survived it
};

}  // namespace pelemay::runtime
