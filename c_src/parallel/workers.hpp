// The node's one pool of threads. They serve the teams in rotation, and sleep when there is none.
#pragma once

#include <condition_variable>
#include <deque>

#include "parallel/pieces.hpp"

namespace pelemay {

class Workers {
 public:
  // Never destroyed. It starts a thread when none is idle, up to the helpers of the largest team.
  static Workers& instance();

  void invite(std::shared_ptr<Pieces> pieces);

 private:
  [[noreturn]] void work();
  std::shared_ptr<Pieces> next();
  bool serve(Pieces& pieces);

  std::mutex queue_;
  std::condition_variable invited_;
  std::deque<std::shared_ptr<Pieces>> invitations_;
  std::atomic<int> waiting_ = 0;  // their number
  int threads_ = 0;
  std::atomic<int> idle_ = 0;
};

}  // namespace pelemay
