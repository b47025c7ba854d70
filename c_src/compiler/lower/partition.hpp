// Partitioning is an ordered parallel map and reduce. Stateless stages become a task, which is a
// program of its own that runs on each part of their source. The site's program then only combines
// the tasks' results, in order. If anything goes wrong in a task, the call starts again on one
// thread.
//
//     Loop { HasNext %cursor } {       %captures = Task[0] { <the loop, over one part> }
//       Set %sum (Add %sum (f %x))     RuntimeCall[partition] %source %captures 0 0
//     }                                Loop { RuntimeCall[await_task] } {
//                                        Set %sum (Add %sum (RuntimeCall[take_task]))
//                                      }
#pragma once

#include "compiler/lower/stage_order.hpp"

namespace pelemay {

class TaskTarget : public ProgramTarget {
 public:
  // `refused` holds the code that is not worth partitioning. It grows with each lowering.
  TaskTarget(StageOrder& order, Procedures* shared, std::set<const Node*>& refused)
      : ProgramTarget(order, shared), refused_(refused) {}

  void fold(const Sequence& source, const Combiner& combiner, const Work& sequential) override;
  void before_endless_code() override { ++endless_code_; }

  // `separate` returns the site's program and then its tasks, or nothing if a task was refused and
  // the site must be lowered again.
  std::vector<ir::Function> separate(const ir::Function& lowered);

 private:
  struct Partition {
    const Node* consumer;
    std::vector<const Node*> stages;
    bool pays_if_light;
  };

  // A task does not say which of its stages wait, so it follows the lowering for one thread.
  bool checks_length(bool is_inner, bool multiplies) override {
    return !multiplies && order_.checks_ranges[is_inner ? 1 : 0];
  }

  std::set<const Node*>& refused_;
  std::vector<Partition> partitions_;
  bool is_partitioning_ = false;
  int endless_code_ = 0;
};

}  // namespace pelemay
