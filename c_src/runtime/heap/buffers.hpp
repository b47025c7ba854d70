// Buffers holds the large binaries that a call is writing. One that is in the result becomes a term
// with no copy, and from then on counts towards the caller's garbage collection as any binary does.
#pragma once

#include <vector>

#include "erts/terms.hpp"
#include "runtime/heap/budget.hpp"

namespace pelemay::runtime {

class Buffers {
 public:
  explicit Buffers(Budget& budget) : budget_(budget) {}
  Buffers(const Buffers&) = delete;
  Buffers& operator=(const Buffers&) = delete;
  ~Buffers() { release(0); }

  // The new buffer's number is the mark from before.
  uint8_t* add(size_t bytes);
  [[nodiscard]] size_t mark() const { return all_.size(); }
  void release(size_t mark) {
    for (; all_.size() > mark; all_.pop_back()) drop(all_.size() - 1);
  }

  void drop(size_t number);
  // `to_term` gives a buffer away, as a binary of its first `bytes`.
  Term to_term(ErlNifEnv* env, size_t number, size_t bytes);

 private:
  Budget& budget_;
  std::vector<ErlNifBinary> all_;  // with no data once it is dropped or given away
};

}  // namespace pelemay::runtime
