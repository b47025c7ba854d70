// One call of a site, which can stop after any block and go on later. It keeps no term but atoms:
// the caller passes the one root, `cursor`, through the VM.
#pragma once

#include "runtime/blocks/block_runner.hpp"
#include "runtime/blocks/block_task_group.hpp"
#include "runtime/blocks/captures.hpp"
#include "runtime/blocks/results.hpp"
#include "runtime/call/attempt.hpp"
#include "runtime/call/site_handle.hpp"
#include "runtime/terms/range.hpp"

namespace pelemay::nif {

class BlockJob {
 public:
  // `source` is a list or {first, last, step}, and is also the first cursor.
  BlockJob(ErlNifEnv* env, SiteHandle& handle, Term source, Term captures);

  enum class Next : uint8_t {
    Nothing,  // with no obstacle, the cursor is the result
    Slice,
    DirtySlice,
    Sleep,  // until its task group needs it
    Room,   // for `result_words`
    Heap,   // its caller's sizes
  };

  // Works for one slice, and gives what the job needs next.
  Next advance(ErlNifEnv* env, Term& cursor, Slice& slice);

  [[nodiscard]] Bailout bailout() const { return bailout_; }
  // Gives whether the job may pause before `next`. If not, it has an obstacle.
  bool suspend(Slice& slice, Next next);
  // `reply` answers what it paused for.
  Slice resume(ErlNifEnv* env, Term reply);
  [[nodiscard]] bool ran_vectors() const { return call_.ran_vectors(); }
  Attempt& attempt() { return attempt_; }
  [[nodiscard]] int64_t result_words() const;

  [[nodiscard]] const TaskGroup& task_group() const { return task_group_->task_group; }
  Attempt::Tally tally() { return {elements_ * plan_.costs.beam, threads_, stopwatch_}; }

 private:
  template <typename Terms>
  Next advance_with(ErlNifEnv* env, Term& cursor, Slice& slice);
  template <typename Terms>
  Bailout next_of_list(ErlNifEnv* env, Term& list, Slice& slice);
  Bailout next_of_range(Slice& slice);
  Sighting take_from_range(PelemayBlock& block, int64_t most);

  // block_job_task_group.cpp
  void form_task_group();
  Next work_in_task_group(ErlNifEnv* env, Term& list, Slice& slice);
  void add_task(ErlNifEnv* env, Term& list);
  void take_task();

  Bailout run(PelemayBlock& block, Sighting sighting, Slice& slice);
  bool pays_to_spread(Slice& slice);
  template <typename Terms>
  Next build(ErlNifEnv* env, Term& cursor, Slice& slice);
  Next prepare_to_build(ErlNifEnv* env, Slice& slice);

  SiteHandle& handle_;
  const Plan& plan_;

  AtomTable atoms_;
  Captures captures_;
  Call call_;
  Budget budget_;
  Results results_;
  Attempt attempt_;
  Stopwatch stopwatch_;
  std::unique_ptr<BlockTaskGroup> task_group_;
  int threads_ = 1;
  int64_t elements_ = 0;

  int64_t block_size_ = 0;
  RangeFields range_;
  Wide left_in_range_ = 0;
  bool reading_ = true;
  bool awaits_heap_ = false;
  bool has_asked_ = false;
  bool has_yielded_ = false;
  bool is_dirty_ = false;
  bool has_tail_ = false;
  Bailout bailout_;
};

}  // namespace pelemay::nif
