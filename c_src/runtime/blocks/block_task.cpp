#include "runtime/blocks/block_task.hpp"

#include <algorithm>

namespace pelemay {

void BlockTask::prepare(const Signature& signature) {
  call = Call(*shared_->site);
  call.signature() = signature;
  done_ = 0;
  took = {};
}

bool BlockTask::advance(const Turn& turn) noexcept {
  do {
    const int64_t place = elements > kMostKept ? 0 : done_;
    PelemayBlock block{.count = std::min(shared_->block_size, elements - done_),
                       .words = words.data() + place,
                       .kinds = kinds.data() + place,
                       .first = static_cast<int64_t>(first + Wide{step} * done_),
                       .step = step,
                       .captures = shared_->captures.data(),
                       .out_words = out_words.data() + place,
                       .out_kinds = out_kinds.data() + place};
    try {
      bailout = call.run(block, {});
    } catch (const std::bad_alloc&) {
      bailout = {BailoutReason::OutOfMemory};
    }
    done_ += block.count;
    if (bailout || done_ == elements) return true;
  } while (!turn.is_over());
  return false;
}

}  // namespace pelemay
