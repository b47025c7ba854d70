// A result combiner puts together the outputs of a call's launches, in the order of their elements.
#pragma once

#include <span>

#include "backend/gpu/specialise/device_signature.hpp"
#include "runtime/blocks/total.hpp"

namespace pelemay::gpu {

class ResultCombiner {
 public:
  // `destination` takes the records or the bits of every element.
  ResultCombiner(const DeviceOutput& output, uint8_t* destination)
      : output_(output), destination_(destination) {}

  // `address_for` returns where a launch's output can be copied as it is, in any order. It returns
  // null if the output must wait for its turn, and go to `take`.
  [[nodiscard]] uint8_t* address_for(int64_t first) const;
  // `take` combines the output of so many elements or threads. Only a sum can bail out.
  [[nodiscard]] Bailout take(const uint8_t* bytes, int64_t count);

  // `bytes_kept` is the size of the bits so far, if some elements may be dropped.
  [[nodiscard]] size_t bytes_kept() const { return kept_; }
  [[nodiscard]] const runtime::Total& total() const { return total_; }
  // `best` returns the record of the best element, or null if there was none.
  [[nodiscard]] const uint8_t* best(size_t which) const;

 private:
  Bailout add_terms(const uint8_t* records, int64_t count);
  Bailout add_partial_sum(const uint8_t* sum);
  void compare(const uint8_t* candidates);

  const DeviceOutput& output_;
  uint8_t* destination_;
  size_t kept_ = 0;
  runtime::Total total_;
  std::vector<uint8_t> bests_;
};

int64_t word_at(const uint8_t* bytes);

}  // namespace pelemay::gpu
