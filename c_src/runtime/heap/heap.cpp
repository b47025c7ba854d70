#include "runtime/heap/heap.hpp"

#include <algorithm>
#include <atomic>

#include "support/constants.hpp"

namespace pelemay::runtime {
namespace {

// These are numbers of words. A call that allocates less than the first never pauses to collect.
constexpr int64_t kLeastBetweenCollections = 4096;
// The margin takes what a program allocates until its next poll, and its roots.
constexpr int64_t kMargin = 512;

// Most of a period's words are lasting if at least this share of them survives it.
constexpr double kMostly = 0.4;

}  // namespace

void Heap::start(bool is_collected) {
  is_collected_ = is_collected;
  is_due_ = false;
  begin_ = top_ = nullptr;
  in_earlier_areas_ = in_earlier_periods_ = lasting_ = survivors_ = 0;
  survival_.reset();
}

// The canary is garbage just before the root. A collection would have dropped it, even if it had
// left the root at the same address.
Term Heap::detach() {
  static std::atomic<int64_t> numbers = 0;
  constexpr int64_t kUnlikeData = 0x2A5'5A5A'5A5A'5A5A;
  const int64_t number = ++numbers;
  canary_number_ = InlineTerms::small(number ^ kUnlikeData);
  canary_ = InlineTerms::words(new_cell(env_, kNil, canary_number_)) + 1;
  update();
  return InlineTerms::small(number);
}

void Heap::attach(ErlNifEnv* env, Term root) {
  env_ = env;
  area_ = &area_of(env);
  const bool has_stayed = root != 0 && !is_in_fragment_ &&
                          InlineTerms::words(root) == canary_ + 1 && *canary_ == canary_number_;
  if (!has_stayed) ++context_.collections;
  is_in_fragment_ = false;
  enter_area(area_->top);
  if (is_collected_ && allocated() + room() > kLeastBetweenCollections + kMargin)
    context_.heap_end = end_ - std::min(kMargin, room());
  context_.heap_top = top_;
}

void Heap::enter_area(Term* begin) {
  pin();
  in_earlier_areas_ += top_ - begin_;
  begin_ = begin;
  top_ = area_->top;
  context_.heap_end = end_ = area_->end;
}

void Heap::overflow() {
  if (area_->end != end_) {
    // The VM does not say where its fragment begins, so the words in it so far are a guess.
    // It may also move to one while the heap has room, which must not count as used.
    constexpr int64_t kInTheFragment = 200;
    in_earlier_areas_ += std::clamp<int64_t>(end_ - top_, 0, kMargin) + kInTheFragment;
    is_in_fragment_ = true;
    enter_area(area_->top);
  }
  top_ = area_->top;
  context_.heap_end = end_;
  // The VM may sweep both generations each time, so the work between collections must repay that.
  is_due_ = is_collected_ && allocated() >= std::max(kLeastBetweenCollections, survivors_ / 2);
}

void Heap::grow(int64_t words) {
  overflow();
  if (room() >= words) return;
  const int64_t most = is_due_         ? 0
                       : is_collected_ ? kLeastBetweenCollections / 2
                                       : int64_t{kNurseryWords};
  spill(env_, std::max(words, std::min(allocated(), most)));
  is_in_fragment_ = true;
  enter_area(area_->top);
}

// The heap grows with the call's work up to a nursery. It grows past that only while the words
// survive, and fast enough then that few of them are copied.
int64_t Heap::wanted() const {
  constexpr double kGrowth = 4;
  constexpr double kLarge = 16 << 20;  // Past this, the VM's own slower growth takes over.
  const int64_t nursery = std::min(3 * (in_earlier_periods_ + allocated()), int64_t{kNurseryWords});
  const double survivors = survival_.value_or(0) * static_cast<double>(allocated());
  return std::max(nursery, static_cast<int64_t>(std::min(kGrowth * survivors, kLarge + survivors)));
}

void Heap::collected(int64_t survivors) {
  const int64_t period = std::max<int64_t>(allocated(), 1);
  survival_ = std::min(static_cast<double>(survivors) / static_cast<double>(period), 1.0);
  if (survival_ >= kMostly) lasting_ += period;
  in_earlier_periods_ += period;
  survivors_ = survivors;
  in_earlier_areas_ = begin_ - top_;
  is_due_ = false;
}

std::optional<int64_t> Heap::lasting() const {
  if (!survival_) return std::nullopt;
  return lasting_ + (survival_ >= kMostly ? allocated() : 0);
}

}  // namespace pelemay::runtime
