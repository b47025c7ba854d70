// Lowers a site a second time, for many threads. Where stages keep no state from one element to the
// next, they become a task: a program of its own, which runs on each part of their source. The
// site's program then only takes the tasks' results, in order.
//
// Whatever goes wrong in a task, the call starts again on one thread.
#pragma once

#include <set>

#include "compiler/lower/partial.hpp"

namespace pelemay {

// How the consumer of some stages shares in their tasks.
struct Combiner {
  enum class Tag : uint8_t {
    Elements,  // it takes each one, and may fail on any
    Batch,     // it takes something for each, and cannot fail
    Answer,    // it takes one small value from a task
  };

  Tag tag;
  const void* place;  // in the site's code
  std::function<ir::Value(const Sequence&)> in_task;
  std::function<void(ir::Value)> take;
  ir::Values stops;
};

// What is known of the places where a site could be divided. It grows from one lowering to the
// next.
class Partitioner {
 public:
  [[nodiscard]] bool admits(const Sequence& source, const void* place) const {
    return !open_ && place != nullptr && !refused_.contains(place) && !source.endless;
  }
  void partition(ElixirBuilder& out, const Sequence& source, const Combiner& combiner);
  void note_endless_code() { ++endless_code_; }

  // The site's program and then its tasks, or nothing if it must be lowered again.
  std::optional<std::vector<ir::Function>> separate(const ir::Function& lowered);

 private:
  struct Partition {
    const void* place;
    std::vector<const void*> stages;
    bool pays_if_light;
  };

  std::set<const void*> refused_;
  std::vector<Partition> partitions_;
  bool open_ = false;
  int endless_code_ = 0;
};

// Makes the loop over tasks, and gives whether it did.
bool partitioned(ElixirBuilder& out, const Sequence& source, const Combiner& combiner);

// As `each`, for a consumer that cannot fail, and first works out `count` values from each element
// with no state.
void each_prepared(ElixirBuilder& out, const Sequence& source, const void* place, size_t count,
                   const std::function<ir::Values(ir::Value)>& prepare,
                   const std::function<void(const ir::Values&)>& take);

// Of any sequence. One that has state of its own is made a list first.
Split split_of(ElixirBuilder& out, const Sequence& sequence);
Split split_of_list(ElixirBuilder& out, const Sequence& sequence);
// The sequence of a stage with no state, which `staging` puts on top of `source` or of a part of
// it.
Sequence stateless(ElixirBuilder& out, const Sequence& source, const void* place,
                   const std::function<Sequence(const Sequence&)>& staging);

}  // namespace pelemay
