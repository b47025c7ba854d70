// The blocks of a call, on many threads. The caller reads its list ahead of them, and takes their
// results in order.
#pragma once

#include "runtime/blocks/block_task.hpp"

namespace pelemay::nif {

class BlockTaskGroup {
 public:
  BlockTaskGroup(int threads, BlockTask::Shared shared)
      : task_group(threads), shared_(std::make_shared<BlockTask::Shared>(std::move(shared))) {}

  std::unique_ptr<BlockTask> blank_task() {
    if (spares_.empty()) return std::make_unique<BlockTask>(shared_);
    std::unique_ptr<BlockTask> task = std::move(spares_.back());
    spares_.pop_back();
    return task;
  }

  // It stays as it is until the next `blank_task`.
  BlockTask& take_ended() {
    return *spares_.emplace_back(static_cast<BlockTask*>(task_group.take_ended().release()));
  }

  // In whole blocks, since only a call's last may be short.
  [[nodiscard]] int64_t task_size(int64_t most) const {
    const int64_t block = shared_->block_size;
    return std::clamp(task_group.task_size() / block * block, block, most);
  }

  TaskGroup task_group;

 private:
  std::shared_ptr<const BlockTask::Shared> shared_;
  std::vector<std::unique_ptr<BlockTask>> spares_;
};

}  // namespace pelemay::nif
