#include "runtime/fiber/fiber.hpp"

#include <sys/mman.h>

#include <new>

namespace pelemay::runtime {

Fiber::Fiber() {
  if (!permit_.acquire()) throw std::bad_alloc();
  memory_ = static_cast<char*>(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  if (memory_ == MAP_FAILED) throw std::bad_alloc();
  if (mprotect(memory_, kGuardBytes, PROT_NONE) != 0) {
    munmap(memory_, kBytes);
    throw std::bad_alloc();
  }
}

Fiber::~Fiber() { munmap(memory_, kBytes); }

}  // namespace pelemay::runtime
