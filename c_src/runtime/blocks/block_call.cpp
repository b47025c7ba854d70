// A block call maps or sums a list or a range with a site's block kernel, and can suspend after any
// block. Its root is first the unread rest of the list, and then the part of the result that is
// built.
#include "erts/heap.hpp"
#include "runtime/blocks/block_task.hpp"
#include "runtime/blocks/captures.hpp"
#include "runtime/blocks/list_reader.hpp"
#include "runtime/blocks/results.hpp"
#include "runtime/call/call.hpp"
#include "runtime/call/requests.hpp"
#include "runtime/terms/range.hpp"

namespace pelemay::runtime {
namespace {

// Each cell of a list may miss the cache, and the words should still be in it for the kernel.
constexpr int64_t kLongestListBlock = 1024;

// A block cannot be interrupted, so its worst time must be short next to a slice.
int64_t block_size(const Plan& plan, bool is_range) {
  constexpr int64_t kBlockNanoseconds = 100'000;
  int64_t size = is_range ? int64_t{PELEMAY_MAX_BLOCK} : kLongestListBlock;
  while (size > PELEMAY_MAX_LANES && size * plan.costs.native_worst > kBlockNanoseconds) size /= 2;
  return size;
}

class BlockCall final : public Call {
 public:
  // `source` is a list or {first, last, step}.
  BlockCall(ErlNifEnv* env, SiteHandle& site, Term source, Term captures)
      : Call(site), is_range_(enif_is_list(env, source) == 0) {
    budget_.start(handle.memory_limit);
    runner_.signature.source = is_range_ ? Source::Range : Source::List;
    if (!captures_.read(env, captures, handle.captures, atoms_, runner_.signature)) {
      bailout_ = {BailoutReason::NeedsProgram};
    } else if (is_range_) {
      const auto range = read_range_tuple(env, source);
      range_ = range.value_or(range_);
      left_in_range_ = range_.size();
      // A longer list is left to the BEAM, whose heap limits then apply.
      if (!plan_.sums && left_in_range_ > kLongestListFromRange)
        bailout_ = {BailoutReason::TooLong};
      if (!range || plan_.lists_only) bailout_ = {BailoutReason::NeedsProgram};
    }
    const Attempt::IsReady always = [](SiteHandle&) { return true; };
    const bool has_many_blocks = !is_range_ || left_in_range_ > block_size_;
    if (!bailout_) attempt.choose(env, source, hand_back, has_many_blocks ? always : nullptr);
  }

  Stop advance(Activation& now) override {
    try {
      if (const Stop stop = work(now); stop != Stop::Ended) return stop;
    } catch (const std::bad_alloc&) {
      bailout_ = {BailoutReason::OutOfMemory};
    }
    return now.end(bailout_ ? abandon(now.env, bailout_.reason) : succeed(now));
  }

  // The site's program may take what its block kernel cannot.
  Term abandon(ErlNifEnv* env, BailoutReason why) override {
    if (why == BailoutReason::NeedsProgram || why == BailoutReason::TooWide ||
        why == BailoutReason::NoKernel)
      return enif_make_atom(env, "odd");
    return attempt.bail_out(env, why, plan_.line_of(bailout_));
  }

  // The plan's cost leaves out libm and the costlier side of each branch.
  [[nodiscard]] std::optional<int64_t> work_so_far() const override {
    constexpr int64_t kUncounted = 4;
    return reading_ ? std::optional(kUncounted * elements_ * plan_.costs.beam) : std::nullopt;
  }

 private:
  Term succeed(const Activation& now) {
    return attempt.succeed(now.env, now.root, elements_ * plan_.costs.beam, threads_,
                           runner_.ran_vectors);
  }

  // `work` and its parts return Ended when they need no suspension. If `work` does so with no
  // bailout, the root is the result.
  Stop work(Activation& now) {
    if (awaits_heap_limit_) budget_.set_heap_limit(read_count(now.env, now.reply));
    if (!bailout_) bailout_ = {budget_.excess()};
    if (bailout_) return Stop::Ended;
    awaits_heap_limit_ = budget_.needs_heap_limit();
    if (awaits_heap_limit_) return now.upcall(heap_limit_request(now.env));

    while (reading_ || tasks_) {
      if (!tasks_) {
        run_block(now);
      } else if (const Stop stop = run_tasks(now); stop != Stop::Ended) {
        return stop;
      }
      if (bailout_) return Stop::Ended;
      if (reading_ && now.slice.is_over()) {
        if (gains_by_threads(now.slice)) attempt.add_threads();
        return Stop::Yield;
      }
    }
    return build(now);
  }

  // `read` takes up to `most` elements from the source, and widens the signature to cover them.
  // The two columns are filled only for a list.
  PelemayBlock read(Activation& now, int64_t most, int64_t* words, uint8_t* kinds) {
    if (!is_range_) {
      attempt.stopwatch.enter(Phase::Reading);
      const ListBlock list =
          read_block(now.env, handle.terms.inline_terms, now.root, atoms_, most, words, kinds);
      attempt.stopwatch.enter(Phase::Kernel);
      if (list.odd) bailout_ = {BailoutReason::NeedsProgram};
      reading_ = !list.last;
      runner_.widen(list.types);
      return {.count = list.count, .words = words, .kinds = kinds};
    }
    const auto count = static_cast<int64_t>(std::min<Wide>(left_in_range_, most));
    const auto [first, last, step] = range_.take(count);
    left_in_range_ -= count;
    reading_ = left_in_range_ > 0;
    runner_.widen({{Kind::Integer}, !is_narrow(first) || !is_narrow(last)});
    return {.count = count, .first = first, .step = step};
  }

  void run_block(Activation& now) {
    alignas(64) std::array<int64_t, kLongestListBlock + PELEMAY_MAX_LANES> words;
    std::array<uint8_t, words.size()> kinds;
    PelemayBlock block = read(now, block_size_, words.data(), kinds.data());
    if (bailout_ || block.count == 0) return;
    elements_ += block.count;
    const int64_t each = plan_.costs.native_worst + costs::kElementTerm;
    now.slice.estimate(Slice::Duration(block.count * each));

    alignas(64) std::array<int64_t, PELEMAY_MAX_BLOCK> terms_to_sum;
    std::array<uint8_t, PELEMAY_MAX_BLOCK> their_kinds;
    block.captures = captures_.words();
    block.out_words = terms_to_sum.data();
    block.out_kinds = their_kinds.data();
    if (!plan_.sums) results_.reserve(block, budget_);
    bailout_ = runner_.run(block);
    if (reading_ && !bailout_ && attempt.threads() > 1) go_parallel();
  }

  // Handing a list's elements to another thread takes longer than a light kernel does.
  bool gains_by_threads(Slice& slice) {
    return attempt.running() + slice.used() >= Slice::kLong &&
           (is_range_ || plan_.costs.native_worst > costs::kElementHandOver);
  }

  // The call goes on alone until the kernel for its tasks is compiled.
  void go_parallel() {
    const Variant* variant = handle.blocks->want(runner_.signature_for_tasks());
    if (variant != nullptr && !variant->finished()) {
      if (handle.forces_threads) bailout_ = {BailoutReason::Compiling};
      return attempt.ignore_time();
    }
    if (variant == nullptr || !variant->found.kernel) return attempt.use_one_thread();
    threads_ = attempt.threads();
    shared_.reset(new BlockTask::Shared{handle.blocks, captures_.copy(), block_size_});
    tasks_ = std::make_unique<TaskGroup>(threads_);
  }

  // The caller reads the source ahead of the tasks, and merges their results in order.
  Stop run_tasks(Activation& now) {
    bool sleeps = false;
    const auto goes_on = [&] { return !bailout_ && !now.slice.is_over(); };
    const auto make = [&] { return reading_ && goes_on() ? next_task(now) : nullptr; };
    const auto wait = [&] { return goes_on() && !(sleeps = !tasks_->help()); };
    while (BlockTask* task = goes_on() ? tasks_->next_result(make, wait) : nullptr) {
      if (!bailout_) merge(*task);
    }
    if (sleeps) return now.upcall(wait_request(now.env, tasks_->queue(), &TaskQueue::when_needed));
    if (!bailout_ && (reading_ || !tasks_->is_empty())) return Stop::Yield;
    tasks_.reset();
    return Stop::Ended;
  }

  // A task has whole blocks, since only a call's last block may be short.
  std::unique_ptr<BlockTask> next_task(Activation& now) {
    std::unique_ptr<BlockTask> task = tasks_->recycle<BlockTask>();
    if (!task) task = std::make_unique<BlockTask>(shared_);
    const bool keeps_nothing = is_range_ && plan_.sums && !runner_.results.has(Kind::Float);
    const int64_t size = std::clamp(tasks_->task_size() / block_size_ * block_size_, block_size_,
                                    keeps_nothing ? INT32_MAX : BlockTask::kMostKept);
    const PelemayBlock input = read(now, size, task->words.data(), task->kinds.data());
    task->prepare(input, runner_.signature_for_tasks());
    return bailout_ ? nullptr : std::move(task);
  }

  void merge(BlockTask& task) {
    bailout_ = task.bailout;
    if (bailout_) return;
    elements_ += task.elements;
    bailout_ = runner_.merge(task.runner, {.count = task.elements,
                                           .out_words = task.out_words.data(),
                                           .out_kinds = task.out_kinds.data()});
    for (int64_t done = 0; !plan_.sums && done < task.elements; done += block_size_) {
      PelemayBlock block{.count = std::min(block_size_, task.elements - done)};
      results_.reserve(block, budget_);
      std::copy_n(task.out_words.begin() + done, block.count, block.out_words);
      std::copy_n(task.out_kinds.begin() + done, block.count, block.out_kinds);
    }
  }

  Stop build(Activation& now) {
    now.slice.lengthen();
    attempt.stopwatch.enter(Phase::Building);
    if (plan_.sums) return now.root = runner_.total.to_term(now.env), Stop::Ended;
    if (!std::exchange(is_building_, true)) {
      now.root = enif_make_list(now.env, 0);
      const int64_t each = kWordsOfACell + (runner_.results.has(Kind::Float) ? kWordsOfAFloat : 0);
      const int64_t words = results_.size() * each;
      if (words >= kWorthReserving &&
          (!handle.terms.inline_terms || area_of(now.env).room() < words))
        return now.upcall(heap_reservation_request(now.env, words));
    }
    const Results::Format format{runner_.results, atoms_, handle.terms.inline_terms};
    return results_.build(now, format) ? Stop::Ended : Stop::Yield;
  }

  const Plan& plan_ = handle.blocks->plan();
  const bool is_range_;
  const int64_t block_size_ = block_size(plan_, is_range_);
  AtomTable atoms_{handle.atoms};
  Captures captures_;
  BlockRunner runner_{handle.blocks.get()};
  Budget budget_;
  Results results_;
  Bailout bailout_;

  std::shared_ptr<const BlockTask::Shared> shared_;
  std::unique_ptr<TaskGroup> tasks_;
  int threads_ = 1;

  int64_t elements_ = 0;
  RangeFields range_;
  Wide left_in_range_ = 0;
  bool reading_ = true;
  bool awaits_heap_limit_ = false;
  bool is_building_ = false;
};

}  // namespace

Term start_block_call(ErlNifEnv* env, SiteHandle& handle, const Term* argv, bool tries_device) {
  // A site that was compiled for blocks has none if `unroll_recursion` is off when it is loaded.
  if (!handle.blocks) return enif_make_atom(env, "odd");
  if (handle.backoff.skips()) return hand_back;
  if (tries_device && handle.forces_device) return Attempt(handle).redirect(env, "blocks");
  // An atom stands for a source that is no list or range, of which this call's feedback knows
  // nothing.
  if (enif_is_atom(env, argv[1]) != 0) return enif_make_atom(env, "odd");
  BlockCall call(env, handle, argv[1], argv[2]);
  if (!call.attempt.runs_on_cpu()) return call.attempt.redirect(env, "blocks");
  return drive(call, {env, argv[0], hand_back, argv[1]});
}

}  // namespace pelemay::runtime
