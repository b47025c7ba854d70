// An execution is one run of a program, with its fiber and its memory.
//
// A term that is not immediate moves at a suspension. The program hands over its own terms as
// roots. A builtin that may suspend must hold each of its terms as a handle or on `held`. It must
// own nothing on the stack, since the fiber of a killed caller is never unwound.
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

// TermFacts is what a program needs to know about this VM's terms.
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

  // The functions up to `spent` are called from outside the fiber. `entry` is a PelemayProgram.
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
  // `beam_time` is the BEAM's nanoseconds for the work so far, and `spent` is the fuel's part of
  // it.
  [[nodiscard]] int64_t beam_time() const { return spent() + std::max<int64_t>(gained_, 0); }
  [[nodiscard]] int64_t spent() const { return spent_before_ + fuel_given_ - fuel; }

  // The remaining functions are called on the fiber.
  [[noreturn]] void bail_out(BailoutReason why);
  void poll();
  // `count` and `work` both count a builtin's time, but only `work` may suspend.
  void count(costs::Cost cost) {
    builtin_time_ += cost.native;
    gained_ += cost.beam - cost.native;
  }
  void work(costs::Cost cost = {}) {
    count(cost);
    if (builtin_time_ > kBuiltinTimeBetweenPolls) yield_if_due();
  }
  // `builtin_time` is the native time that builtins have counted since the clock was last read.
  [[nodiscard]] int64_t builtin_time() const { return builtin_time_; }
  // A builtin that cannot suspend empties the program's fuel instead, so that the program polls.
  void poll_soon_if_due() {
    if (builtin_time_ <= kBuiltinTimeBetweenPolls || fuel < 0) return;
    spent_before_ -= fuel + 1;
    fuel = -1;
  }
  // `work_on` is `work` for a walk along `list`, which it returns as it is afterwards. A handle for
  // each step would leave roots all along the list, and a garbage collection would then interleave
  // its parts.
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
  // `keep` returns a cell that memory may hold, with a handle for a term that can move.
  Cell keep(Cell value) {
    if (value.tag != PELEMAY_TERM || is_immediate(value.word)) return value;
    return {PELEMAY_HANDLE, handles.add(env, value.word)};
  }
  // `loosen` undoes `keep`, and also turns the empty list's object into its term.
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
  // While a list is partitioned, these are its part that no task has yet, and its part whose
  // results have not been imported. They are roots, for the reason that `work_on` gives.
  Cell unassigned{}, unimported{};
  std::vector<uint64_t> paths_taken;
  bool may_suspend = false;
  // This is null on one thread.
  std::unique_ptr<ParallelState> parallel;
  // The tasks of a parallel for outlast the call, so that the next call finds their workers awake.
  std::optional<TaskGroup> loop_tasks;
  std::unique_ptr<Multiplication> multiplication;
  bool used_blas = false;
  int64_t spent_in_long_loops = 0;
  Stopwatch* stopwatch = nullptr;  // not for a task to use
  // This is about how many bytes of terms the builtins have made. A task's are never collected.
  int64_t garbage_bytes = 0;
  int64_t fields_copied = 0;  // in copies of large tuples

  // The result builder uses these.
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
  // Much fuel may outlast a short slice, and little fuel has fast code read the clock too often.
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
  Term root_number_ = 0;  // the last field of the latest root, which no other root has
  size_t root_size_ = 0;
  int64_t fuel_given_ = 0;
  int64_t spent_before_ = 0;
  int64_t builtin_time_ = 0;
  int64_t gained_ = 0;
  int64_t handed_over_ = 0;  // the number of terms that upcalls have passed to the VM
};

}  // namespace pelemay::runtime
