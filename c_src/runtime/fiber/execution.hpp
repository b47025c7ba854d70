// One run of a program: its stack, its memory, and its pauses.
//
// A term that is not immediate moves at a pause. The program hands over its own as roots. A runtime
// call that may pause must hold each of its own as a handle or on `held`, and own nothing else: a
// killed caller's run is never unwound.
#pragma once

#include <deque>
#include <memory>
#include <span>

#include "compiler/bailout.hpp"
#include "erts/sub_binaries.hpp"
#include "runtime/builtins/lookups.hpp"
#include "runtime/call/activation.hpp"
#include "runtime/call/stopwatch.hpp"
#include "runtime/fiber/fiber.hpp"
#include "runtime/fiber/frames.hpp"
#include "runtime/heap/arena.hpp"
#include "runtime/heap/buffers.hpp"
#include "runtime/heap/handles.hpp"
#include "runtime/parallel/pool/task_group.hpp"

namespace pelemay::nif {

// What a program needs to know about this VM's terms.
struct TermFacts {
  bool inline_terms = false;
  bool zeros_are_distinct = false;
  Term empty_list = 0;
  uint64_t small_map_header = 0;
  SubBinaries sub_binaries;
};

struct ParallelState;
struct Multiplication;

class Execution : public PelemayContext {
 public:
  enum class Stop : uint8_t {
    Ended,          // with `result` or `bailout`
    Suspended,      // `result` is the root to resume with
    SuspendedLong,  // likewise, to go on on a dirty scheduler
    Upcall,         // likewise, once Elixir has answered `request`
  };

  struct Return {
    void operator()(Execution* execution) const;
  };
  using Lease = std::unique_ptr<Execution, Return>;
  static Lease lease();

  Execution();
  ~Execution();

  // From outside the program's stack. `entry` is a PelemayProgram.
  void prepare(void* entry, const TermFacts& vm, std::span<const Term> inputs_now,
               const Term* site_atoms);
  Stop run(ErlNifEnv* call, Slice& slice);
  // Instead of `run` and `resume`, for a task. Its terms are in an environment where they stay.
  Stop take_turn(ErlNifEnv* own, const Turn& turn);
  // Whether `root` is the one of its latest pause, as `resume` needs.
  [[nodiscard]] bool suspended_with(ErlNifEnv* call, Term root) const;
  Stop resume(ErlNifEnv* call, Term root, Term reply, Slice& slice);
  // The BEAM's nanoseconds for the work so far, as counted.
  [[nodiscard]] int64_t beam_time() const { return spent() + std::max<int64_t>(gained_, 0); }
  [[nodiscard]] int64_t spent() const { return burnt_ + tank_ - fuel; }

  // From the program's stack.
  [[noreturn]] void bail_out(BailoutReason why = BailoutReason::Raises);
  void poll();
  // Counts a runtime call's own time, which takes the BEAM `beam` instead. Only `work` may pause.
  void count(int64_t nanoseconds, int64_t beam) {
    own_time_ += nanoseconds;
    gained_ += beam - nanoseconds;
  }
  void work(int64_t nanoseconds, int64_t beam) {
    count(nanoseconds, beam);
    if (own_time_ > kOwnTimeBetweenLooks) look_at_the_clock();
  }
  // The runtime calls' time since the last look at the clock.
  [[nodiscard]] int64_t own_time() const { return own_time_; }
  // A runtime call that cannot pause ends the program's fuel instead, so that the program polls.
  void poll_soon_if_due() {
    if (own_time_ <= kOwnTimeBetweenLooks || fuel < 0) return;
    burnt_ -= fuel + 1;
    fuel = -1;
  }
  // As `work`, for a walk along `list`, which it gives as it is afterwards. A handle for each step
  // would leave roots all along the list, and a garbage collection then interleaves its parts.
  Cell work_on(Cell list, int64_t nanoseconds, int64_t beam) {
    held.push_back(list.tag == PELEMAY_TERM ? list.word : facts.empty_list);
    work(nanoseconds, beam);
    if (list.tag == PELEMAY_TERM) list.word = held.back();
    held.pop_back();
    return list;
  }
  void count_work_of(const Execution& task) {
    burnt_ += task.spent();
    gained_ += task.gained_;
    vector_iterations += task.vector_iterations;
  }
  void look_at_the_clock();
  void move_to_dirty_scheduler();
  Term upcall(Term what);

  [[nodiscard]] uint64_t suspends() const { return suspends_; }

  [[nodiscard]] bool is_immediate(Term term) const {
    if (facts.inline_terms) return (term & PELEMAY_PRIMARY_MASK) == PELEMAY_IMMEDIATE_TAG;
    return term == facts.empty_list || enif_is_atom(env, term) != 0;
  }
  // As memory holds it.
  Cell keep(Cell value) {
    if (value.tag != PELEMAY_TERM || is_immediate(value.word)) return value;
    return {PELEMAY_HANDLE, handles.add(env, value.word)};
  }
  // Also gives [] as its term.
  [[nodiscard]] Cell loosen(Cell kept) const {
    if (is_object(kept, PELEMAY_EMPTY)) return term_cell(facts.empty_list);
    return kept.tag == PELEMAY_HANDLE ? term_cell(handles.at(kept.word)) : kept;
  }

  ErlNifEnv* env = nullptr;
  TermFacts facts;
  Budget budget;
  Arena arena{*this, budget};
  Buffers buffers{budget};
  Frames recursion{*this, budget};
  Handles handles{*this};
  Lookups lookups;
  std::vector<Term> held;
  // Of a list that is being divided: what no task has yet, and what no task has answered for.
  // They are roots of their own, for the reason that `work_on` gives.
  Cell undivided{}, unanswered{};
  std::vector<uint64_t> paths_taken;
  bool may_suspend = false;
  // Null on one thread.
  std::unique_ptr<ParallelState> parallel;
  // For long Vectors. It outlasts the call, so that the next finds its workers still looking on.
  std::optional<TaskGroup> sharers;
  std::unique_ptr<Multiplication> multiplication;
  bool used_blas = false;
  int64_t spent_in_long_loops = 0;
  Stopwatch stopwatch;
  // About how many bytes of terms its runtime calls have made. A task's are never collected.
  int64_t litter = 0;
  int64_t fields_copied = 0;  // of large tuples

  // For building the result.
  struct Run {
    Cell* first;
    int64_t count;
  };
  std::deque<Run> runs;
  bool is_building = false;

  Bailout bailout;
  Term result = 0;
  Cell result_in_memory{};  // of a task
  Term request = 0;

 private:
  // A full tank may outlast a short slice, and a small one has fast code read the clock too often.
  static constexpr int64_t kFullTank = 100'000;
  static constexpr int64_t kSmallTank = 25'000;
  static constexpr int64_t kOwnTimeBetweenLooks = 20'000;

  void check_memory();
  void suspend(Stop why);

  Fiber fiber_;
  PelemayProgram program_ = nullptr;
  Slice* slice_ = nullptr;
  const Turn* turn_ = nullptr;
  Stop stop_ = Stop::Ended;
  Term reply_ = 0;
  bool dirty_ = false;
  uint64_t suspends_ = 0;
  Term root_number_ = 0;  // the last field of that root, which no other root has
  int root_size_ = 0;
  int64_t tank_ = 0;
  int64_t burnt_ = 0;
  int64_t own_time_ = 0;
  int64_t gained_ = 0;
  int64_t handed_over_ = 0;  // terms, at questions
};

}  // namespace pelemay::nif
