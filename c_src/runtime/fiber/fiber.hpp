// A fiber is a guarded stack that work can leave at any depth, and come back to on another thread.
// Work that never comes back is not unwound, so it must own nothing.
#pragma once

#include <cstddef>

#include "runtime/fiber/stack_switch.hpp"
#include "support/permit.hpp"

namespace pelemay::runtime {

class Fiber {
 public:
  // The constructor throws std::bad_alloc if the node has too many fibers.
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // `prepare` and `enter` are called from outside the fiber. `work` must end in `leave`.
  void prepare(void (*work)(void*), void* argument) {
    argument_ = argument;
    inside_ = new_fiber(memory_ + kBytes, work);
  }
  void enter() { switch_stacks(argument_, &outside_, inside_); }

  // `leave` is called on the fiber.
  void leave() { switch_stacks(nullptr, &inside_, outside_); }

 private:
  static constexpr size_t kBytes = size_t{1} << 20;
  static constexpr size_t kGuardBytes = size_t{64} << 10;
  // A stack is two of the 65,530 mappings that Linux gives a process by default.
  static constexpr int kMostFibers = 4096;

  Permit<Fiber, kMostFibers> permit_;
  char* memory_ = nullptr;

  void* argument_ = nullptr;
  void* inside_ = nullptr;
  void* outside_ = nullptr;
};

}  // namespace pelemay::runtime
