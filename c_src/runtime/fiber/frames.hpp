// Frames holds the frames of a program's recursion, which are not on its fiber. Their terms are
// kept apart, and handed to the VM in tuples, each just once however often the program suspends.
#pragma once

#include <array>

#include "erts/terms.hpp"
#include "pelemay/program_abi.h"
#include "runtime/heap/budget.hpp"

namespace pelemay::runtime {

class Frames {
 public:
  Frames(PelemayContext& context, Budget& budget) : context_(context), budget_(budget) {}
  Frames(const Frames&) = delete;
  Frames& operator=(const Frames&) = delete;
  ~Frames() { drop(); }

  // `start` fills in the context's fields.
  void start();
  // `shrink` frees all but a little memory.
  void shrink();

  void grow();
  void spill(ErlNifEnv* env) { seal(env, 2 * kPage); }
  void refill(ErlNifEnv* env, size_t count);

  // These two make the root that holds all the terms, and take it back after a suspension.
  Term before_suspension(ErlNifEnv* env);
  void after_suspension(Term root) { sealed_ = root; }

 private:
  static constexpr size_t kPage = PELEMAY_MOST_IN_FRAME;
  static constexpr size_t kLargestFrame = 2 * sizeof(uint64_t) * (PELEMAY_MOST_IN_FRAME + 1);

  [[nodiscard]] size_t saved() const { return context_.saved_top - terms_.data(); }
  void seal(ErlNifEnv* env, size_t count);
  void drop();

  PelemayContext& context_;
  Budget& budget_;
  char* memory_ = nullptr;
  size_t size_ = 0;
  Term sealed_ = 0;  // a list of tuples, newest first
  std::array<Term, 4 * kPage> terms_;
};

}  // namespace pelemay::runtime
