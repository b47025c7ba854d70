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
#include "support/costs.hpp"

namespace pelemay::runtime {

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
  // `run` starts or resumes the program. If that ends, it has set `result` or `bailout`.
  Stop run(Activation& now, Stopwatch& call_stopwatch);
  // `restore_roots` must come before each `run` but the first. It returns false if the activation's
  // root is not that of the latest suspension.
  [[nodiscard]] bool restore_roots(const Activation& now);
  // A task uses `take_turn` instead, which returns whether the program has ended. Its terms are in
  // an environment where they never move.
  bool take_turn(ErlNifEnv* task_env, const Turn& turn);
  // The BEAM's nanoseconds for the work so far, as counted.
  [[nodiscard]] int64_t beam_time() const { return spent() + std::max<int64_t>(gained_, 0); }
  [[nodiscard]] int64_t spent() const { return spent_before_ + fuel_given_ - fuel; }

  // From the program's stack.
  [[noreturn]] void bail_out(BailoutReason why);
  void poll();
  // Counts a runtime call's own time, which takes the BEAM `beam` instead. Only `work` may pause.
  void count(costs::Cost cost) {
    builtin_time_ += cost.native;
    gained_ += cost.beam - cost.native;
  }
  void work(costs::Cost cost = {}) {
    count(cost);
    if (builtin_time_ > kBuiltinTimeBetweenPolls) yield_if_due();
  }
  // The runtime calls' time since the last look at the clock.
  [[nodiscard]] int64_t builtin_time() const { return builtin_time_; }
  // A runtime call that cannot pause ends the program's fuel instead, so that the program polls.
  void poll_soon_if_due() {
    if (builtin_time_ <= kBuiltinTimeBetweenPolls || fuel < 0) return;
    spent_before_ -= fuel + 1;
    fuel = -1;
  }
  // As `work`, for a walk along `list`, which it gives as it is afterwards. A handle for each step
  // would leave roots all along the list, and a garbage collection then interleaves its parts.
  Cell work_on(Cell list, costs::Cost cost) {
    held.push_back(list.tag == PELEMAY_TERM ? list.word : facts.empty_list);
    work(cost);
    if (list.tag == PELEMAY_TERM) list.word = held.back();
    held.pop_back();
    return list;
  }
  void count_work_of(const Execution& task) {
    spent_before_ += task.spent();
    gained_ += task.gained_;
    vector_iterations += task.vector_iterations;
  }
  void yield_if_due();
  void move_to_dirty_scheduler();
  Term upcall(Term what);

  [[nodiscard]] uint64_t suspends() const { return suspends_; }

  [[nodiscard]] bool is_immediate(Term term) const {
    if (facts.inline_terms) return InlineTerms::is_immediate(term);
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
  Cell unassigned{}, unimported{};
  std::vector<uint64_t> paths_taken;
  bool may_suspend = false;
  // Null on one thread.
  std::unique_ptr<ParallelState> parallel;
  // For long Vectors. It outlasts the call, so that the next finds its workers still looking on.
  std::optional<TaskGroup> loop_tasks;
  std::unique_ptr<Multiplication> multiplication;
  bool used_blas = false;
  int64_t spent_in_long_loops = 0;
  Stopwatch* stopwatch = nullptr;  // not for a task to use
  // About how many bytes of terms its runtime calls have made. A task's are never collected.
  int64_t garbage_bytes = 0;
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

 private:
  // A full tank may outlast a short slice, and a small one has fast code read the clock too often.
  static constexpr int64_t kMuchFuel = 100'000;
  static constexpr int64_t kLittleFuel = 25'000;
  static constexpr int64_t kBuiltinTimeBetweenPolls = 20'000;

  void check_memory();
  void suspend(Stop why);

  Fiber fiber_;
  PelemayProgram program_ = nullptr;
  Activation* now_ = nullptr;
  const Turn* turn_ = nullptr;
  Stop stop_ = Stop::Ended;
  bool dirty_ = false;
  uint64_t suspends_ = 0;
  Term root_number_ = 0;  // the last field of that root, which no other root has
  size_t root_size_ = 0;
  int64_t fuel_given_ = 0;
  int64_t spent_before_ = 0;
  int64_t builtin_time_ = 0;
  int64_t gained_ = 0;
  int64_t handed_over_ = 0;  // terms, at questions
};

}  // namespace pelemay::runtime
