#include "runtime/fiber/execution.hpp"

#include <cstdio>
#include <utility>

#include "runtime/builtins/builtins.hpp"
#include "runtime/call/requests.hpp"
#include "runtime/fiber/spares.hpp"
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
    execution->budget.forget_binaries();
    execution->recursion.shrink();
    execution->scratch.shrink();
    if (spare_executions.keep(execution, thread_number())) return;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): deleting it frees the rest.
  }
  delete execution;
}

void Execution::prepare(void* entry, const TermFacts& vm, Term input_list, const Term* site_atoms,
                        bool is_task) {
  facts = vm;
  heap.start(!is_task);
  lookups.forget();
  held.clear();
  lasting = {};
  free_in_chunk = {};
  tables_of_maps = {};
  runtime_calls = runtime_call_table();
  read_inputs(input_list);
  atoms = site_atoms;
  profile = paths_taken.data();
  small_map_header = vm.small_map_header;
  fuel = fuel_given_ = vm.is_stressed ? 0 : kLittleFuel;
  expected_bits = root_count = origin = vector_iterations = 0;
  recursion.start();
  bailout = {};
  used_blas = false;
  turn_ = nullptr;
  spent_before_ = builtin_time_ = gained_ = spent_in_long_loops = pure_upcalls = 0;
  expected_words_ = 0;
  bytes_in_binaries_ = 0;

  program_ = reinterpret_cast<PelemayProgram>(entry);
  const auto work = [](void* execution) {
    auto* self = static_cast<Execution*>(execution);
    self->enter();
    self->stop_ = Stop::Ended;
    self->fiber_.leave();
  };
  fiber_.prepare(work, this);
}

void Execution::read_inputs(Term list) {
  inputs_.clear();
  for (Term input = 0; InlineTerms::uncons(nullptr, list, input, list);) inputs_.push_back(input);
  inputs = inputs_.data();
}

void Execution::enter() {
  try {
    reserve(expected_words_);
  } catch (const std::bad_alloc&) {
    bailout = {BailoutReason::OutOfMemory};
    return;
  }
  heap.give_to_program();
  bailout = Bailout::of_status(program_(this));
  heap.take_from_program();
  heap.update();
  check_terms();
}

bool Execution::restore_roots(const Activation& now) {
  const std::span<const Term> saved = elements_of(now.env, now.root);
  if (saved.size() != root_size_ || saved.back() != root_number_) return false;
  const Term* next = saved.data();
  for (Term& term : held) term = *next++;
  for (Term& term : std::span(roots, root_count)) {
    if (term != 0) term = *next++;
  }
  for (Term& term : lasting_terms()) term = *next++;
  const size_t input_count = inputs_.size();
  read_inputs(now.inputs);
  recursion.after_suspension(*next);
  return inputs_.size() == input_count;
}

Stop Execution::run(Activation& now, Stopwatch& call_stopwatch) {
  env = now.env;
  now_ = &now;
  stopwatch = &call_stopwatch;
  heap.attach(env, InlineTerms::is_immediate(now.root) ? 0 : now.root);
  fiber_.enter();
  return stop_;
}

bool Execution::take_turn(ErlNifEnv* task_env, const Turn& turn) {
  if (turn_ == nullptr) heap.attach(env = task_env);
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
  const bool is_short = turn_ == nullptr && now_->slice.is_short();
  spent_before_ = spent();
  fuel = fuel_given_ = facts.is_stressed ? 0 : is_short ? kLittleFuel : kMuchFuel;
  yield_if_due();
}

void Execution::yield_if_due() {
  if (!may_suspend) return;
  builtin_time_ = 0;
  heap.update();
  if (turn_ != nullptr) {
    const auto bytes = static_cast<size_t>(heap.allocated()) * sizeof(Term) + bytes_in_binaries_;
    if (bytes > budget.limit()) bail_out(BailoutReason::OutOfMemory);
    stop_ = Stop::Yield;
    if (turn_->is_over()) fiber_.leave();
    return;
  }
  now_->slice.estimate(Slice::Duration(kLittleFuel / 2));
  check_memory();
  if (heap.is_due() || facts.is_stressed) return collect();
  if (now_->slice.is_over()) suspend(Stop::Yield);
}

// Under stress, some suspensions collect nothing, and some collect both generations.
void Execution::collect() {
  if (facts.is_stressed && suspends_ % 3 == 0) return suspend(Stop::Yield);
  const char* const type = facts.is_stressed && suspends_ % 7 == 0 ? "major" : "minor";
  now_->answer = enif_make_tuple3(env, enif_make_atom(env, "collect"), enif_make_atom(env, type),
                                  InlineTerms::small(heap.wanted()));
  suspend(Stop::Upcall);
  heap.collected(static_cast<int64_t>(read_count(env, now_->reply)));
}

void Execution::reserve(int64_t words) {
  // A heap that cannot be allocated ends the VM, so a guess must not ask for a vast one.
  constexpr int64_t kMostToGuess = int64_t{32} << 20;
  words = std::min(words, kMostToGuess);
  if (turn_ == nullptr && words >= kWorthReserving && heap.room() < words)
    upcall(heap_reservation_request(env, words));
}

void Execution::check_memory() {
  if (budget.needs_heap_limit()) {
    const Term reply = upcall(heap_limit_request(env));
    budget.set_heap_limit(read_count(env, reply));
  }
  if (const BailoutReason excess = budget.excess(); excess != BailoutReason::None) bail_out(excess);
}

// A fault here would go on to corrupt the VM, and only a test asks for the check.
void Execution::check_terms() const {
  if (!facts.is_stressed || heap.is_well_formed(small_map_header)) return;
  std::fputs("Pelemay wrote a malformed term\n", stderr);
  std::abort();
}

Term Execution::new_binary(size_t size, uint8_t*& bytes) {
  budget.note_binary(size);
  ErlNifBinary binary;
  if (enif_alloc_binary(size, &binary) == 0) throw std::bad_alloc();
  bytes = binary.data;
  bytes_in_binaries_ += size;
  count(costs::kNewBinary);
  heap.pin();
  return enif_make_binary(env, &binary);
}

Term Execution::upcall(Term what) {
  if (turn_ != nullptr) bail_out(BailoutReason::NotParallel);
  gained_ -= costs::kUpcall;
  now_->answer = what;
  suspend(Stop::Upcall);
  return now_->reply;
}

void Execution::suspend(Stop why) {
  const size_t count = held.size();
  for (const Term term : std::span(roots, root_count)) {
    if (term != 0) held.push_back(term);
  }
  for (const Term term : lasting_terms()) held.push_back(term);
  held.push_back(recursion.before_suspension(env));
  held.push_back(root_number_ = heap.detach());
  check_terms();
  root_size_ = held.size();
  now_->root = enif_make_tuple_from_array(env, held.data(), held.size());
  held.resize(count);
  ++suspends_;
  lookups.forget();
  stop_ = why;
  fiber_.leave();
}

}  // namespace pelemay::runtime
