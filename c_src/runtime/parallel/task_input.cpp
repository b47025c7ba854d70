#include "runtime/parallel/task_input.hpp"

#include "runtime/builtins/term_cost.hpp"

namespace pelemay::runtime {
namespace {

using T = InlineTerms;

constexpr int64_t kCostliest = 500'000;
constexpr int kMostLevels = 100;

}  // namespace

Term TaskInput::pack_elements(Execution& caller, Term& list, int64_t& count) {
  constexpr int64_t kEnough = 50'000;
  return copy_cells(caller, list, count, kEnough, 0);
}

bool TaskInput::holds(Term term) const {
  const Term* const words = T::words(term);
  return std::ranges::any_of(areas_,
                             [&](Area area) { return words >= area.top && words < area.end; });
}

// Every copy is in an area that is known. Each is twice the last, so that there are few.
void TaskInput::make_room(int64_t words) {
  constexpr int64_t kFirst = 256;
  constexpr size_t kMostDoublings = 10;
  if (!areas_.empty() && area_of(env).room() >= words) return;
  const int64_t size = std::max(words, kFirst << std::min(areas_.size(), kMostDoublings));
  spill(env, std::max(size, area_of(env).room() + 1));
  areas_.push_back(area_of(env));
}

// The caller counts the time too, so that it yields between one task input and the next.
void TaskInput::add_cost(Execution& caller, int64_t nanoseconds) {
  cost_ += nanoseconds;
  caller.count({nanoseconds, nanoseconds});
  if (cost_ > kCostliest) caller.bail_out(BailoutReason::NotParallel);
}

Term TaskInput::copy_cells(Execution& caller, Term& list, int64_t& count, int64_t most_cost,
                           int depth) {
  Term first = kNil;
  Term* link = &first;
  int64_t copied = 0;
  for (; copied < count && cost_ < most_cost && T::is_cell(list); ++copied, list = T::tail(list)) {
    make_room(kWordsOfACell);
    Term* const cell = allocate(env, kWordsOfACell);
    *std::exchange(link, cell + 1) = list_at(cell);
    cell[0] = copy(caller, T::head(list), depth);
  }
  *link = kNil;
  count = copied;
  return first;
}

// Lists, tuples and small maps are copied here in one pass, which is several times as fast as the
// VM.
Term TaskInput::copy(Execution& caller, Term term, int depth) {
  add_cost(caller, costs::kPackedPart);
  // The one empty tuple is a literal of the VM.
  if (T::is_immediate(term) || T::header_of(term) == tuple_header(0)) return term;
  if (depth > kMostLevels) caller.bail_out(BailoutReason::NotParallel);
  if (int64_t count = INT64_MAX; T::is_cell(term)) {
    const Term list = copy_cells(caller, term, count, INT64_MAX, depth + 1);
    if (term != kNil) caller.bail_out(BailoutReason::NotParallel);
    return list;
  }

  const Box box = box_of(term, caller.small_map_header);
  if (box.words == 0) {
    const auto cost = cost_of(caller, term, Use::Copying, kCostliest - cost_);
    if (!cost) caller.bail_out(BailoutReason::NotParallel);
    add_cost(caller, *cost);
    // The VM's copy takes no more words than its time is in nanoseconds, and a binary's a few.
    constexpr int64_t kInABinary = 16;
    make_room(*cost + kInABinary);
    const Term copy = enif_make_copy(env, term);
    if (!T::is_immediate(copy) && !holds(copy)) caller.bail_out(BailoutReason::NotParallel);
    return copy;
  }

  if (term == last_keys_.first) return last_keys_.second;
  add_cost(caller, box.words / 4);
  make_room(box.words);
  Term* const words = new_copy(env, term, box.words);
  for (int64_t i = box.first_term; i < box.words; ++i) words[i] = copy(caller, words[i], depth + 1);
  if (words[0] == caller.small_map_header)
    last_keys_ = {T::words(term)[PELEMAY_SMALL_MAP_KEYS], words[PELEMAY_SMALL_MAP_KEYS]};
  return boxed_at(words);
}

}  // namespace pelemay::runtime
