// The part of a block job that runs on many threads.
#include "runtime/blocks/block_job.hpp"
#include "runtime/blocks/list_reader.hpp"

namespace pelemay::nif {

using Phase = Stopwatch::Phase;

// Until the tasks' kernel is there, the call goes on alone.
void BlockJob::form_task_group() {
  const Variant* variant = handle_.blocks->want(call_.signature_for_tasks());
  if (variant != nullptr && !variant->finished()) {
    if (handle_.forces_threads) bailout_ = {BailoutReason::Compiling};
    return attempt_.ignore_time();
  }
  if (variant == nullptr || !variant->found.kernel) return attempt_.narrow();
  threads_ = attempt_.threads();
  task_group_ = std::make_unique<BlockTaskGroup>(
      threads_, BlockTask::Shared{handle_.blocks, captures_.copy(), block_size_});
}

BlockJob::Next BlockJob::work_in_task_group(ErlNifEnv* env, Term& list, Slice& slice) {
  for (TaskGroup& task_group = task_group_->task_group;
       !bailout_ && (reading_ || !task_group.is_empty());) {
    if (slice.is_over()) return Next::Slice;
    if (reading_ && task_group.has_room()) {
      add_task(env, list);
    } else if (task_group.ended() != nullptr) {
      take_task();
    } else if (!task_group.help()) {
      return Next::Sleep;
    }
  }
  task_group_.reset();
  return Next::Nothing;
}

void BlockJob::add_task(ErlNifEnv* env, Term& list) {
  stopwatch_.enter(Phase::Reading);
  std::unique_ptr<BlockTask> task = task_group_->blank_task();
  if (call_.signature().source == Source::Range) {
    const bool keeps_nothing = plan_.sums && !call_.results().has(Kind::Float);
    PelemayBlock block{};
    call_.admit(take_from_range(
        block, task_group_->task_size(keeps_nothing ? INT32_MAX : BlockTask::kMostKept)));
    task->elements = block.count;
    task->first = block.first;
    task->step = block.step;
  } else {
    const auto read_some =
        handle_.terms.inline_terms ? read_block<InlineTerms> : read_block<PortableTerms>;
    const ListBlock read =
        read_some(env, list, atoms_, task_group_->task_size(BlockTask::kMostKept),
                  task->words.data(), task->kinds.data());
    if (read.odd) bailout_ = {BailoutReason::OddElement};
    if (read.odd) return;
    reading_ = !read.last;
    call_.admit(read.sighting);
    task->elements = read.count;
  }
  task->prepare(call_.signature_for_tasks());
  task_group_->task_group.add(std::move(task));
  stopwatch_.enter(Phase::Kernel);
}

void BlockJob::take_task() {
  BlockTask& task = task_group_->take_ended();
  bailout_ = task.bailout;
  if (bailout_) return;
  elements_ += task.elements;
  bailout_ = call_.take_in(task.call, {.count = task.elements,
                                       .out_words = task.out_words.data(),
                                       .out_kinds = task.out_kinds.data()});

  for (int64_t done = 0; !plan_.sums && done < task.elements; done += block_size_) {
    PelemayBlock block{.count = std::min(block_size_, task.elements - done)};
    results_.make_room(block, budget_);
    std::copy_n(task.out_words.begin() + done, block.count, block.out_words);
    std::copy_n(task.out_kinds.begin() + done, block.count, block.out_kinds);
  }
}

}  // namespace pelemay::nif
