// Some blocks of a call, for any thread to run.
#pragma once

#include "runtime/blocks/block_runner.hpp"
#include "runtime/parallel/pool/task_group.hpp"

namespace pelemay {

class BlockTask : public Task {
 public:
  // Only a task that sums a range's integers may have more.
  static constexpr int64_t kMostKept = PELEMAY_MAX_BLOCK;

  // What the tasks of a call have in common.
  struct Shared {
    std::shared_ptr<Site> site;
    std::vector<int64_t> captures;
    int64_t block_size;
  };

  explicit BlockTask(std::shared_ptr<const Shared> shared)
      : call(*shared->site), shared_(std::move(shared)) {}

  // Once its elements are in place. It may have run before.
  void prepare(const Signature& signature);
  bool advance(const Turn& turn) noexcept override;

  Call call;
  Bailout bailout;
  // A range's elements, or else a list's.
  int64_t first = 0;
  int64_t step = 0;
  alignas(64) std::array<int64_t, kMostKept + PELEMAY_MAX_LANES> words;
  std::array<uint8_t, kMostKept + PELEMAY_MAX_LANES> kinds;
  // The results, or the terms of a sum that has floats.
  alignas(64) std::array<int64_t, kMostKept> out_words;
  std::array<uint8_t, kMostKept> out_kinds;

 private:
  std::shared_ptr<const Shared> shared_;
  int64_t done_ = 0;
};

}  // namespace pelemay
