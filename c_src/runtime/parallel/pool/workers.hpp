// The workers are the node's one pool of threads. They serve the task groups in rotation, and sleep
// when there is none.
#pragma once

#include <condition_variable>
#include <list>

#include "runtime/parallel/pool/task_queue.hpp"

namespace pelemay::runtime {

class Workers {
 public:
  // The pool is never destroyed. It starts a thread when none is idle, up to as many as the largest
  // task group can use.
  static Workers& instance();

  void invite(const std::shared_ptr<TaskQueue>& tasks);

 private:
  // A worker only moves the nodes of this list, since it has no way to report a failed allocation.
  using Invitations = std::list<std::shared_ptr<TaskQueue>>;

  [[noreturn]] void work();
  Invitations next();
  bool serve(TaskQueue& tasks);

  std::mutex queue_;
  std::condition_variable invited_;
  Invitations invitations_;
  std::atomic<int> waiting_ = 0;  // the number of invitations
  int threads_ = 0;
  std::atomic<int> idle_ = 0;
};

}  // namespace pelemay::runtime
