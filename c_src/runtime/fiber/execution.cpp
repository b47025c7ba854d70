#include "runtime/fiber/execution.hpp"

#include <utility>

#include "runtime/builtins/builtins.hpp"
#include "runtime/call/requests.hpp"
#include "runtime/heap/spares.hpp"
#include "runtime/parallel/parallel_state.hpp"

namespace pelemay::runtime {
namespace {

Spares<Execution, 128> spare_executions;

// Each thread starts its search of the spares at its own slot, and so finds its last execution
// first.
size_t thread_number() {
  static std::atomic<size_t> threads = 0;
  thread_local const size_t number = threads++;
  return number;
}

}  // namespace

Execution::Execution() : PelemayContext{} {}
Execution::~Execution() = default;

Execution::Lease Execution::lease() {
  Execution* spare = spare_executions.take(thread_number());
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
    if (spare_executions.keep(execution, thread_number())) return;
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
  unassigned = unimported = {};
  if (!runs.empty()) runs.clear();
  runtime_calls = runtime_call_table();
  inputs = inputs_now.data();
  atoms = site_atoms;
  profile = paths_taken.data();
  empty_list = vm.empty_list;
  small_map_header = vm.small_map_header;
  fuel = fuel_given_ = kLittleFuel;
  expected_bits = root_count = origin = vector_iterations = 0;
  recursion.start(vm.empty_list);
  bailout = {};
  dirty_ = is_building = used_blas = false;
  turn_ = nullptr;
  spent_before_ = builtin_time_ = gained_ = garbage_bytes = spent_in_long_loops = 0;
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

bool Execution::restore_roots(const Activation& now) {
  const std::span<const Term> saved = elements_of(now.env, now.root);
  if (saved.size() != root_size_ || saved.back() != root_number_) return false;
  const Term* next = saved.data();
  for (Term& term : held) term = *next++;
  for (Term& term : std::span(roots, root_count)) {
    if (term != 0) term = *next++;
  }
  for (Cell* list : {&unassigned, &unimported}) {
    if (list->tag == PELEMAY_TERM) list->word = *next++;
  }
  recursion.after_suspension(*next++);
  handles.after_suspension(now.env, *next);
  return true;
}

Stop Execution::run(Activation& now, Stopwatch& call_stopwatch) {
  env = now.env;
  now_ = &now;
  stopwatch = &call_stopwatch;
  fiber_.enter();
  return stop_;
}

bool Execution::take_turn(ErlNifEnv* task_env, const Turn& turn) {
  env = task_env;
  turn_ = &turn;
  fiber_.enter();
  return stop_ == Stop::Ended;
}

void Execution::bail_out(BailoutReason why) {
  bailout = {why, static_cast<uint32_t>(origin)};
  stop_ = Stop::Ended;
  for (;;) fiber_.leave();
}

void Execution::poll() {
  spent_before_ = spent();
  fuel = fuel_given_ = turn_ == nullptr && now_->slice.is_short() ? kLittleFuel : kMuchFuel;
  yield_if_due();
}

// A dirty scheduler is not shared with processes, but garbage collections wait for it.
void Execution::yield_if_due() {
  constexpr Slice::Duration kDirtySlice = std::chrono::milliseconds(5);
  if (!may_suspend) return;
  builtin_time_ = 0;
  if (turn_ != nullptr) {
    if (garbage_bytes + handles.bytes_sealed() + recursion.bytes_sealed() >
        static_cast<int64_t>(budget.limit()))
      bail_out(BailoutReason::OutOfMemory);
    stop_ = Stop::Yield;
    if (turn_->is_over()) fiber_.leave();
    return;
  }
  now_->slice.estimate(Slice::Duration(kLittleFuel / 2));
  if (is_building) {
    now_->slice.lengthen();
  } else {
    check_memory();
  }
  if (dirty_ ? now_->slice.used() <= kDirtySlice : !now_->slice.is_over()) return;
  // Each suspension copies all that is held, so a list that is half built should have few of them.
  constexpr size_t kMuchHeld = 4096;
  dirty_ |= is_building && held.size() > kMuchHeld;
  suspend(dirty_ ? Stop::DirtyYield : Stop::Yield);
}

void Execution::check_memory() {
  if (budget.needs_caller()) {
    const Term reply = upcall(heap_size_request(env));
    budget.set_caller(read_caller_heap(env, reply));
  }
  if (const BailoutReason excess = budget.excess(); excess != BailoutReason::None) bail_out(excess);
}

void Execution::move_to_dirty_scheduler() {
  if (!std::exchange(dirty_, true)) suspend(Stop::DirtyYield);
}

Term Execution::upcall(Term what) {
  if (turn_ != nullptr) bail_out(BailoutReason::NotParallel);
  // Each upcall hands over all that is held, so one for each element would take quadratic time.
  constexpr int64_t kFew = 512;
  constexpr int64_t kMostHandedOver = int64_t{1} << 19;
  if (handed_over_ > kMostHandedOver + spent()) bail_out(BailoutReason::TooManyUpcalls);
  const auto page_count = static_cast<int64_t>(handles.mark() >> PELEMAY_PAGE_SHIFT);
  handed_over_ += std::max<int64_t>(std::ssize(held) + page_count - kFew, 0);
  gained_ -= costs::kUpcall;
  now_->answer = what;
  const bool was_dirty = std::exchange(dirty_, false);
  suspend(Stop::Upcall);
  if (!was_dirty) return now_->reply;

  held.push_back(now_->reply);
  move_to_dirty_scheduler();
  const Term reply = held.back();
  held.pop_back();
  return reply;
}

void Execution::suspend(Stop why) {
  const size_t count = held.size();
  for (const Term term : std::span(roots, root_count)) {
    if (term != 0) held.push_back(term);
  }
  for (const Cell list : {unassigned, unimported}) {
    if (list.tag == PELEMAY_TERM) held.push_back(list.word);
  }
  held.push_back(recursion.before_suspension(env));
  held.push_back(handles.before_suspension(env));
  static std::atomic<int64_t> roots_made = 0;
  held.push_back(root_number_ = enif_make_int64(env, ++roots_made));
  root_size_ = held.size();
  now_->root = enif_make_tuple_from_array(env, held.data(), held.size());
  held.resize(count);
  ++suspends_;
  lookups.forget();
  stop_ = why;
  fiber_.leave();
}

}  // namespace pelemay::runtime
