#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

namespace pelemay::nif {

// The native memory of one call.
class Budget {
 public:
  // Throws std::bad_alloc past the limit.
  void take(size_t bytes) {
    if (bytes > limit || used_ + bytes > limit) throw std::bad_alloc();
    used_ += bytes;
  }
  void give_back(size_t bytes) { used_ -= bytes; }

  size_t limit = SIZE_MAX;

 private:
  size_t used_ = 0;
};

}  // namespace pelemay::nif
