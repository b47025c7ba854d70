// A block task is some consecutive blocks of a call, which any thread may run.
#pragma once

#include "runtime/blocks/block_runner.hpp"
#include "runtime/parallel/pool/task_group.hpp"

namespace pelemay::runtime {

class BlockTask : public Task {
 public:
  // Only a task that sums a range's integers, and so fills no column, may have more elements.
  static constexpr int64_t kMostKept = PELEMAY_MAX_BLOCK;

  // The tasks of a call have this in common.
  struct Shared {
    std::shared_ptr<Site> site;
    std::vector<int64_t> captures;
    int64_t block_size;
  };

  explicit BlockTask(std::shared_ptr<const Shared> shared)
      : runner(shared->site.get()), shared_(std::move(shared)) {}

  // `prepare` readies a new or recycled task. A list's elements must be in its columns already.
  void prepare(const PelemayBlock& input, const Signature& signature) {
    runner = BlockRunner(shared_->site.get());
    runner.signature = signature;
    input_ = input;
    elements = input.count;
    done_ = 0;
  }

  bool advance(const Turn& turn) noexcept override try {
    do {
      const int64_t offset = elements > kMostKept ? 0 : done_;
      PelemayBlock block{.count = std::min(shared_->block_size, elements - done_),
                         .words = words.data() + offset,
                         .kinds = kinds.data() + offset,
                         .first = static_cast<int64_t>(input_.first + Wide{input_.step} * done_),
                         .step = input_.step,
                         .captures = shared_->captures.data(),
                         .out_words = out_words.data() + offset,
                         .out_kinds = out_kinds.data() + offset};
      bailout = runner.run(block);
      done_ += block.count;
      if (bailout || done_ == elements) return true;
    } while (!turn.is_over());
    return false;
  } catch (const std::bad_alloc&) {
    bailout = {BailoutReason::OutOfMemory};
    return true;
  }

  BlockRunner runner;
  Bailout bailout;
  alignas(64) std::array<int64_t, kMostKept + PELEMAY_MAX_LANES> words;
  std::array<uint8_t, kMostKept + PELEMAY_MAX_LANES> kinds;
  // These columns take the results, or the terms of a sum that has floats.
  alignas(64) std::array<int64_t, kMostKept> out_words;
  std::array<uint8_t, kMostKept> out_kinds;

 private:
  std::shared_ptr<const Shared> shared_;
  PelemayBlock input_{};
  int64_t done_ = 0;
};

}  // namespace pelemay::runtime
