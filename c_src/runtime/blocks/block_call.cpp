#include "runtime/blocks/block_job.hpp"

#include "erts/heap.hpp"
#include "runtime/blocks/list_reader.hpp"
#include "runtime/call/calls.hpp"
#include "runtime/terms/big_integer.hpp"

namespace pelemay::nif {

using Phase = Stopwatch::Phase;

BlockJob::BlockJob(ErlNifEnv* env, SiteHandle& handle, Term source, Term captures)
    : handle_(handle), plan_(handle.blocks->plan()), atoms_(handle.atoms), call_(*handle.blocks) {
  stopwatch_.start();
  budget_.start(handle.memory_limit);

  Signature& signature = call_.signature();
  const bool is_range = enif_is_list(env, source) == 0;
  signature.source = is_range ? Source::Range : Source::List;
  block_size_ = block_size(plan_, is_range);

  if (!captures_.read(env, captures, handle.captures, atoms_, signature)) {
    bailout_ = {BailoutReason::OddCapture};
  } else if (is_range) {
    const auto range = read_range_tuple(env, source);
    range_ = range.value_or(range_);
    left_in_range_ = range_.size();
    if (!plan_.sums && left_in_range_ > kLongestListFromRange) bailout_ = {BailoutReason::TooLong};
    if (!range || plan_.lists_only) bailout_ = {BailoutReason::OddSource};
  }
  const Attempt::IsReady always = [](SiteHandle&) { return true; };
  if (!bailout_) {
    attempt_.choose(env, handle, source, hand_back(),
                    !is_range || left_in_range_ > block_size_ ? always : nullptr);
  }
}

bool BlockJob::suspend(Slice& slice, Next next) {
  // The count of blocks leaves out libm and the costlier side of each branch.
  constexpr int64_t kUncounted = 4;
  const bool yields = next == Next::Slice || next == Next::DirtySlice;
  bailout_.reason = attempt_.suspend(
      handle_, slice, yields ? Timeline::Suspension::Yield : Timeline::Suspension::Upcall,
      reading_ ? std::optional(kUncounted * tally().work) : std::nullopt);
  awaits_heap_ = next == Next::Heap;
  return !bailout_;
}

Slice BlockJob::resume(ErlNifEnv* env, Term reply) {
  if (awaits_heap_) budget_.set_caller(read_caller_heap(env, reply));
  return attempt_.resume();
}

BlockJob::Next BlockJob::advance(ErlNifEnv* env, Term& cursor, Slice& slice) {
  if (!bailout_) bailout_.reason = budget_.excess();
  if (bailout_) return Next::Nothing;
  if (budget_.needs_caller()) return Next::Heap;
  try {
    return handle_.terms.inline_terms ? advance_with<InlineTerms>(env, cursor, slice)
                                      : advance_with<PortableTerms>(env, cursor, slice);
  } catch (const std::bad_alloc&) {
    bailout_ = {BailoutReason::OutOfMemory};
    return Next::Nothing;
  }
}

template <typename Terms>
BlockJob::Next BlockJob::advance_with(ErlNifEnv* env, Term& cursor, Slice& slice) {
  while (reading_ || task_group_) {
    if (task_group_) {
      if (const Next next = work_in_task_group(env, cursor, slice); next != Next::Nothing)
        return next;
    } else {
      bailout_ = call_.signature().source == Source::Range
                     ? next_of_range(slice)
                     : next_of_list<Terms>(env, cursor, slice);
      if (reading_ && !bailout_ && attempt_.threads() > 1) form_task_group();
    }
    if (bailout_) return Next::Nothing;
    if (reading_ && slice.is_over()) {
      if (pays_to_spread(slice)) attempt_.spread(handle_);
      return Next::Slice;
    }
  }
  slice.lengthen();
  return build<Terms>(env, cursor, slice);
}

template <typename Terms>
BlockJob::Next BlockJob::build(ErlNifEnv* env, Term& cursor, Slice& slice) {
  stopwatch_.enter(Phase::Building);
  if (plan_.sums) {
    cursor = make_total(env, call_.total());
    return Next::Nothing;
  }
  if (!has_tail_) {
    if (const Next next = prepare_to_build(env, slice); next != Next::Nothing) return next;
    has_tail_ = true;
    cursor = results_.build_tail<Terms>(env, call_.results(), atoms_, is_dirty_ ? nullptr : &slice);
    if (is_dirty_) return Next::Slice;
  }
  return results_.build_rest<Terms>(env, cursor, call_.results(), atoms_, slice) ? Next::Nothing
                                                                                 : Next::Slice;
}

// Handing a list's elements over takes longer than a light kernel does.
bool BlockJob::pays_to_spread(Slice& slice) {
  constexpr int64_t kHeavy = 20;
  return attempt_.running() + slice.used() >= Slice::kLong &&
         (call_.signature().source == Source::Range || plan_.costs.native_worst > kHeavy);
}

int64_t BlockJob::result_words() const {
  return results_.size() *
         (kWordsOfACell + (call_.results().has(Kind::Float) ? kWordsOfAFloat : 0));
}

// The tail is built in one step, for which there must be time even if its pages have yet to be
// faulted in. With no room, a long one takes about as long as the garbage collection that follows,
// which the VM also runs on a dirty scheduler.
BlockJob::Next BlockJob::prepare_to_build(ErlNifEnv* env, Slice& slice) {
  constexpr Slice::Duration kFreshWord{3};
  const int64_t words = result_words();
  if (words < kWorthReserving || is_dirty_) return Next::Nothing;
  const Room room = room_for(env, words, handle_.terms.inline_terms);
  if (room == Room::Lacking && !std::exchange(has_asked_, true)) return Next::Room;

  is_dirty_ = room != Room::Enough && words * kFreshWord > Slice::kLongest;
  if (is_dirty_) return Next::DirtySlice;
  const int64_t in_tail = std::min(results_.size(), Results::kChunkSize);
  const bool has_time = slice.used() + in_tail * kWordsOfACell * kFreshWord < Slice::kLongest;
  return has_time || std::exchange(has_yielded_, true) ? Next::Nothing : Next::Slice;
}

template <typename Terms>
Bailout BlockJob::next_of_list(ErlNifEnv* env, Term& list, Slice& slice) {
  alignas(64) std::array<int64_t, kLongestListBlock + PELEMAY_MAX_LANES> words;
  std::array<uint8_t, words.size()> kinds;
  stopwatch_.enter(Phase::Reading);
  const ListBlock read =
      read_block<Terms>(env, list, atoms_, block_size_, words.data(), kinds.data());
  if (read.odd) return {BailoutReason::OddElement};
  reading_ = !read.last;

  PelemayBlock block{.count = read.count, .words = words.data(), .kinds = kinds.data()};
  return run(block, read.sighting, slice);
}

Bailout BlockJob::next_of_range(Slice& slice) {
  PelemayBlock block{};
  const Sighting sighting = take_from_range(block, block_size_);
  return run(block, sighting, slice);
}

Sighting BlockJob::take_from_range(PelemayBlock& block, int64_t most) {
  block.count = static_cast<int64_t>(std::min<Wide>(left_in_range_, most));
  block.first = range_.first;
  block.step = range_.step;
  const auto last = static_cast<int64_t>(block.first + Wide{block.step} * (block.count - 1));
  left_in_range_ -= block.count;
  reading_ = left_in_range_ > 0;
  if (reading_) range_.first = last + range_.step;
  return {{Kind::Integer}, !is_narrow(block.first) || !is_narrow(last)};
}

Bailout BlockJob::run(PelemayBlock& block, Sighting sighting, Slice& slice) {
  constexpr int64_t kTermNanoseconds = 10;
  if (block.count == 0) return {};
  stopwatch_.enter(Phase::Kernel);
  elements_ += block.count;
  slice.estimate(Slice::Duration(block.count * (plan_.costs.native_worst + kTermNanoseconds)));

  alignas(64) std::array<int64_t, PELEMAY_MAX_BLOCK> terms_to_sum;
  std::array<uint8_t, PELEMAY_MAX_BLOCK> their_kinds;
  block.captures = captures_.words();
  block.out_words = terms_to_sum.data();
  block.out_kinds = their_kinds.data();
  if (!plan_.sums) results_.make_room(block, budget_);
  return call_.run(block, sighting);
}

}  // namespace pelemay::nif
