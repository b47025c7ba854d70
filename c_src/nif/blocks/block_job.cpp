#include "nif/blocks/block_job.hpp"

#include "nif/big_integer.hpp"
#include "nif/blocks/list_reader.hpp"
#include "nif/calls.hpp"
#include "nif/room.hpp"

namespace pelemay::nif {

using Phase = Stopwatch::Phase;

BlockJob::BlockJob(ErlNifEnv* env, SiteHandle& handle, Term source, Term captures)
    : handle_(handle), plan_(handle.blocks->plan()), atoms_(handle.atoms), call_(*handle.blocks) {
  stopwatch_.start();

  Signature& signature = call_.signature();
  const bool is_range = enif_is_list(env, source) == 0;
  signature.source = is_range ? Source::Range : Source::List;
  block_size_ = block_size(plan_, is_range);

  if (!captures_.read(env, captures, handle.captures, atoms_, signature)) {
    obstacle_ = Obstacle::OddCapture;
  } else if (is_range) {
    const auto range = read_range_tuple(env, source);
    range_ = range.value_or(range_);
    left_in_range_ = range_.size();
    if (!plan_.sums && left_in_range_ > kLongestListFromRange) obstacle_ = Obstacle::TooLong;
    if (!range || plan_.lists_only) obstacle_ = Obstacle::OddSource;
  }
  if (!is_range || left_in_range_ > block_size_)
    attempt_.choose(env, handle, source, hand_back(), [](SiteHandle&) { return true; });
}

BlockJob::Next BlockJob::advance(ErlNifEnv* env, Term& cursor, Slice& slice) {
  if (obstacle_ != Obstacle::None) return Next::Nothing;
  try {
    return handle_.terms.inline_terms ? advance_with<InlineTerms>(env, cursor, slice)
                                      : advance_with<PortableTerms>(env, cursor, slice);
  } catch (const std::bad_alloc&) {
    obstacle_ = Obstacle::OutOfMemory;
    return Next::Nothing;
  }
}

template <typename Terms>
BlockJob::Next BlockJob::advance_with(ErlNifEnv* env, Term& cursor, Slice& slice) {
  while (reading_ || team_) {
    if (team_) {
      if (const Next next = work_in_team(env, cursor, slice); next != Next::Nothing) return next;
    } else {
      obstacle_ = call_.signature().source == Source::Range
                      ? next_of_range(slice)
                      : next_of_list<Terms>(env, cursor, slice);
      if (reading_ && obstacle_ == Obstacle::None && attempt_.threads() > 1) form_team();
    }
    if (obstacle_ != Obstacle::None) return Next::Nothing;
    if (reading_ && slice.is_over()) {
      if (pays_to_spread()) attempt_.spread(handle_);
      return Next::Slice;
    }
    }
  return build<Terms>(env, cursor, slice);
}

template <typename Terms>
BlockJob::Next BlockJob::build(ErlNifEnv* env, Term& cursor, Slice& slice) {
  stopwatch_.enter(Phase::Building);
  if (plan_.sums) {
    cursor = make_total(env, call_.total());
    return Next::Nothing;
  }
  if (stage_ == Stage::Asking) {
    stage_ = Stage::Moving;
    if (result_words() >= kWorthRoom) return Next::Room;
  }
  const bool is_dirty = builds_on_a_dirty_scheduler();
  if (stage_ == Stage::Moving) {
    stage_ = Stage::Tail;
    if (is_dirty) return Next::DirtySlice;
  }
  if (std::exchange(stage_, Stage::Rest) == Stage::Tail) {
    cursor = results_.build_tail<Terms>(env, call_.results(), atoms_, is_dirty ? nullptr : &slice);
    if (is_dirty) return Next::Slice;
  }
  return results_.build_rest<Terms>(env, cursor, call_.results(), atoms_, slice) ? Next::Nothing
                                                                                 : Next::Slice;
}

// Handing a list's elements over takes longer than a light kernel does.
bool BlockJob::pays_to_spread() {
  constexpr int64_t kHeavy = 20;
  return call_.signature().source == Source::Range || plan_.costs.native_worst > kHeavy;
}

int64_t BlockJob::result_words() const {
  return results_.size() * (kWordsOfACell + (call_.results().has(Kind::Float) ? kWordsOfAFloat : 0));
}

// Fragments are pages that have yet to be faulted in. Filling them takes about as long as the garbage
// collection that follows, which the VM also runs on a dirty scheduler.
bool BlockJob::builds_on_a_dirty_scheduler() const {
  constexpr Slice::Duration kFreshWord{5};
  return !has_room_ && result_words() * kFreshWord > Slice::kLongest;
}

template <typename Terms>
Obstacle BlockJob::next_of_list(ErlNifEnv* env, Term& list, Slice& slice) {
  alignas(64) std::array<int64_t, kLongestListBlock + PELEMAY_MAX_LANES> words;
  std::array<uint8_t, words.size()> kinds;
  stopwatch_.enter(Phase::Reading);
  const ListBlock read =
      read_block<Terms>(env, list, atoms_, block_size_, words.data(), kinds.data());
  if (read.odd) return Obstacle::OddElement;
  reading_ = !read.last;

  PelemayBlock block{.count = read.count, .words = words.data(), .kinds = kinds.data()};
  return run(block, read.sighting, slice);
}

Obstacle BlockJob::next_of_range(Slice& slice) {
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

Obstacle BlockJob::run(PelemayBlock& block, Sighting sighting, Slice& slice) {
  constexpr int64_t kTermNanoseconds = 10;
  if (block.count == 0) return Obstacle::None;
  stopwatch_.enter(Phase::Kernel);
  elements_ += block.count;
  slice.estimate(Slice::Duration(block.count * (plan_.costs.native_worst + kTermNanoseconds)));

  alignas(64) std::array<int64_t, PELEMAY_MAX_BLOCK> terms_to_sum;
  std::array<uint8_t, PELEMAY_MAX_BLOCK> their_kinds;
  block.captures = captures_.words();
  block.out_words = terms_to_sum.data();
  block.out_kinds = their_kinds.data();
  if (!plan_.sums) results_.make_room(block);
  if (results_.size() * Results::kBytesEach > handle_.memory_limit) return Obstacle::OutOfMemory;
  return call_.run(block, sighting);
}

}  // namespace pelemay::nif
