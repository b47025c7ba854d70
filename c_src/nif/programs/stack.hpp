#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>

namespace pelemay::nif {

// A guarded stack that work can leave at any depth, and come back to on another thread. Work that
// never comes back is not unwound, so it must own nothing.
class Stack {
 public:
  Stack();
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack();

  // From outside. `work` must end in `leave`.
  void prepare(void (*work)(void*), void* argument);
  void enter() { inside_ = boost::context::detail::jump_fcontext(inside_, this).fctx; }

  // From inside.
  void leave() { outside_ = boost::context::detail::jump_fcontext(outside_, nullptr).fctx; }

 private:
  static constexpr size_t kBytes = size_t{1} << 20;
  static constexpr size_t kGuardBytes = size_t{64} << 10;

  char* memory_;
  void (*work_)(void*) = nullptr;
  void* argument_ = nullptr;
  boost::context::detail::fcontext_t inside_ = nullptr;
  boost::context::detail::fcontext_t outside_ = nullptr;
};

}  // namespace pelemay::nif
