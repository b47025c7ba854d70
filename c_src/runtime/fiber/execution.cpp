#include "runtime/fiber/execution.hpp"

#include <utility>

#include "erts/heap.hpp"
#include "pelemay/kernel_abi.h"
#include "runtime/builtins/builtins.hpp"
#include "runtime/heap/spares.hpp"
#include "runtime/parallel/parallel_state.hpp"

namespace pelemay::nif {
namespace {

Pool<Execution, 128> spare_executions;

// So that each scheduler finds its last machine first.
size_t own_place() {
  static std::atomic<size_t> threads = 0;
  thread_local const size_t place = threads++;
  return place;
}

}  // namespace

Execution::Execution() : PelemayContext{} {}
Execution::~Execution() = default;

Execution::Lease Execution::lease() {
  Execution* spare = spare_executions.take(own_place());
  return Lease(spare != nullptr ? spare : new Execution);
}

void Execution::Return::operator()(Execution* execution) const {
  if (execution->parallel && execution->parallel->leave_to_workers(execution)) return;
  try {
    execution->parallel.reset();
    execution->multiplication.reset();
    execution->buffers.release(0);
    execution->recursion.shrink();
    execution->arena.clear();
    if (spare_executions.keep(execution, own_place())) return;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): deleting it frees the rest.
  }
  delete execution;
}

void Execution::prepare(void* entry, const TermFacts& vm, std::span<const Term> inputs_now,
                        const Term* site_atoms) {
  facts = vm;
  handles.clear(vm.empty_list);
  lookups.forget();
  held.clear();
  undivided = unanswered = {};
  if (!runs.empty()) runs.clear();
  runtime_calls = runtime_call_table();
  inputs = inputs_now.data();
  atoms = site_atoms;
  profile = paths_taken.data();
  empty_list = vm.empty_list;
  small_map_header = vm.small_map_header;
  fuel = tank_ = kSmallTank;
  expected_bits = root_count = origin = vector_iterations = 0;
  recursion.start(vm.empty_list);
  bailout = {};
  dirty_ = is_building = used_blas = false;
  turn_ = nullptr;
  burnt_ = own_time_ = gained_ = litter = spent_in_long_loops = 0;
  fields_copied = handed_over_ = 0;

  program_ = reinterpret_cast<PelemayProgram>(entry);
  const auto work = [](void* execution) {
    auto* self = static_cast<Execution*>(execution);
    self->bailout = Bailout::of_status(self->program_(self));
    self->stop_ = Stop::Ended;
    self->fiber_.leave();
  };
  fiber_.prepare(work, this);
}

bool Execution::suspended_with(ErlNifEnv* call, Term root) const {
  int size = 0;
  const Term* fields = nullptr;
  return enif_get_tuple(call, root, &size, &fields) != 0 && size == root_size_ &&
         fields[size - 1] == root_number_;
}

Execution::Stop Execution::resume(ErlNifEnv* call, Term root, Term reply, Slice& slice) {
  int size = 0;
  const Term* saved_terms = nullptr;
  enif_get_tuple(call, root, &size, &saved_terms);
  const Term* next = saved_terms;
  for (Term& term : held) term = *next++;
  for (Term& term : std::span(roots, root_count)) {
    if (term != 0) term = *next++;
  }
  for (Cell* list : {&undivided, &unanswered}) {
    if (list->tag == PELEMAY_TERM) list->word = *next++;
  }
  recursion.after_suspension(*next++);
  handles.after_suspension(call, *next);

  reply_ = reply;
  return run(call, slice);
}

Execution::Stop Execution::run(ErlNifEnv* call, Slice& slice) {
  env = call;
  slice_ = &slice;
  fiber_.enter();
  return stop_;
}

Execution::Stop Execution::take_turn(ErlNifEnv* own, const Turn& turn) {
  env = own;
  turn_ = &turn;
  fiber_.enter();
  return stop_;
}

void Execution::bail_out(BailoutReason why) {
  bailout = {why, static_cast<uint32_t>(origin)};
  stop_ = Stop::Ended;
  for (;;) fiber_.leave();
}

void Execution::poll() {
  burnt_ = spent();
  fuel = tank_ = turn_ == nullptr && slice_->is_short() ? kSmallTank : kFullTank;
  look_at_the_clock();
}

// A dirty scheduler is not shared with processes, but garbage collections wait for it.
void Execution::look_at_the_clock() {
  constexpr Slice::Duration kDirtySlice = std::chrono::milliseconds(5);
  if (!may_suspend) return;
  own_time_ = 0;
  if (turn_ != nullptr) {
    if (litter + handles.bytes_sealed() + recursion.bytes_sealed() >
        static_cast<int64_t>(budget.limit()))
      bail_out(BailoutReason::OutOfMemory);
    stop_ = Stop::Suspended;
    if (turn_->is_over()) fiber_.leave();
    return;
  }
  slice_->estimate(Slice::Duration(kSmallTank / 2));
  if (is_building) {
    slice_->lengthen();
  } else {
    check_memory();
  }
  if (dirty_ ? slice_->used() <= kDirtySlice : !slice_->is_over()) return;
  // Each pause copies all that is held, so a list that is half built should have few.
  constexpr size_t kMuchHeld = 4096;
  dirty_ |= is_building && held.size() > kMuchHeld;
  suspend(dirty_ ? Stop::SuspendedLong : Stop::Suspended);
}

void Execution::check_memory() {
  if (budget.needs_caller()) {
    const Term answer = upcall(heap_size_request(env));
    budget.set_caller(read_caller_heap(env, answer));
  }
  if (const BailoutReason excess = budget.excess(); excess != BailoutReason::None) bail_out(excess);
}

void Execution::move_to_dirty_scheduler() {
  if (std::exchange(dirty_, true)) return;
  suspend(Stop::SuspendedLong);
}

Term Execution::upcall(Term what) {
  constexpr int64_t kRoundTrip = 600;
  if (turn_ != nullptr) bail_out();
  // Each question hands over all that is held, so one for each element would take quadratic time.
  constexpr int64_t kFew = 512;
  constexpr int64_t kMostHandedOver = int64_t{1} << 19;
  if (handed_over_ > kMostHandedOver + spent()) bail_out(BailoutReason::TooManyUpcalls);
  const auto page_count = static_cast<int64_t>(handles.mark() >> PELEMAY_PAGE_SHIFT);
  handed_over_ += std::max<int64_t>(std::ssize(held) + page_count - kFew, 0);
  gained_ -= kRoundTrip;
  request = what;
  const bool was_dirty = std::exchange(dirty_, false);
  suspend(Stop::Upcall);
  if (!was_dirty) return reply_;

  held.push_back(reply_);
  move_to_dirty_scheduler();
  reply_ = held.back();
  held.pop_back();
  return reply_;
}

void Execution::suspend(Stop why) {
  const size_t own = held.size();
  for (const Term term : std::span(roots, root_count)) {
    if (term != 0) held.push_back(term);
  }
  for (const Cell list : {undivided, unanswered}) {
    if (list.tag == PELEMAY_TERM) held.push_back(list.word);
  }
  held.push_back(recursion.before_suspension(env));
  held.push_back(handles.before_suspension(env));
  static std::atomic<int64_t> roots_made = 0;
  held.push_back(root_number_ = enif_make_int64(env, ++roots_made));
  root_size_ = static_cast<int>(held.size());
  result = enif_make_tuple_from_array(env, held.data(), held.size());
  held.resize(own);
  ++suspends_;
  lookups.forget();
  stop_ = why;
  fiber_.leave();
}

}  // namespace pelemay::nif
