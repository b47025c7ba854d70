// Scratch is memory off the heap for one builtin at a time. It cannot be on the fiber, which is
// never unwound.
#pragma once

#include <cstdlib>
#include <new>
#include <span>
#include <utility>

#include "runtime/heap/budget.hpp"
#include "runtime/heap/release_thread.hpp"

namespace pelemay::runtime {

class Scratch {
 public:
  explicit Scratch(Budget& budget) : budget_(budget) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { drop(); }

  // `take` ends the use of whatever it returned before.
  template <typename Thing>
  std::span<Thing> take(size_t count) {
    if (count * sizeof(Thing) > size_) {
      drop();
      budget_.take(count * sizeof(Thing));
      size_ = count * sizeof(Thing);
      memory_ = std::malloc(size_);
    }
    if (count > 0 && memory_ == nullptr) {
      drop();
      throw std::bad_alloc();
    }
    return {static_cast<Thing*>(memory_), count};
  }

  // `shrink` keeps only a little memory for the next use.
  void shrink() {
    constexpr size_t kLittle = size_t{512} << 10;
    if (size_ > kLittle) drop();
  }

 private:
  void drop() {
    budget_.give_back(size_);
    release_memory(std::exchange(size_, 0),
                   [memory = std::exchange(memory_, nullptr)] { std::free(memory); });
  }

  Budget& budget_;
  void* memory_ = nullptr;
  size_t size_ = 0;
};

}  // namespace pelemay::runtime
