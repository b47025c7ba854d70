// An execution is one run of a program, with its fiber and its memory.
//
// A term that is not immediate moves at a suspension. The program hands over its own terms as
// roots, and a builtin that may suspend must hold each of its terms in a Root. It must own nothing
// on the stack, since the fiber of a killed caller is never unwound.
#pragma once

#include <memory>
#include <span>

#include "compiler/bailout.hpp"
#include "erts/sub_binaries.hpp"
#include "runtime/builtins/lookups.hpp"
#include "runtime/call/activation.hpp"
#include "runtime/call/stopwatch.hpp"
#include "runtime/fiber/fiber.hpp"
#include "runtime/fiber/frames.hpp"
#include "runtime/heap/heap.hpp"
#include "runtime/heap/scratch.hpp"
#include "runtime/parallel/pool/task_group.hpp"
#include "support/costs.hpp"

namespace pelemay::runtime {

// TermFacts is what a program needs to know about this VM's terms.
struct TermFacts {
  bool inline_terms = false;
  bool zeros_are_distinct = false;
  bool is_stressed = false;  // A call collects at every chance, and checks the terms that it made.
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
  void prepare(void* entry, const TermFacts& vm, Term input_list, const Term* site_atoms,
               bool is_task);
  // `run` starts or resumes the program. If that ends, it has set `result` or `bailout`.
  Stop run(Activation& now, Stopwatch& call_stopwatch);
  [[nodiscard]] size_t input_count() const { return inputs_.size(); }
  // A call that is expected to keep so many words starts on a heap with room for them.
  void expect(int64_t words) { expected_words_ = words; }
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
    heap.update();
    if (is_poll_due()) yield_if_due();
  }
  // `builtin_time` is the native time that builtins have counted since the clock was last read.
  [[nodiscard]] int64_t builtin_time() const { return builtin_time_; }
  // A builtin that cannot suspend empties the program's fuel instead, so that the program polls.
  void poll_soon_if_due() {
    if (!is_poll_due() || fuel < 0) return;
    spent_before_ -= fuel + 1;
    fuel = -1;
  }
  void count_work_of(const Execution& task) {
    spent_before_ += task.spent();
    gained_ += task.gained_;
    vector_iterations += task.vector_iterations;
  }
  void yield_if_due();
  // `reserve` has the heap make room for words that are about to be allocated, and may suspend.
  void reserve(int64_t words);
  Term upcall(Term what);

  // `new_binary` returns a binary whose bytes never move, and sets `bytes` to them.
  Term new_binary(size_t size, uint8_t*& bytes);
  [[nodiscard]] size_t bytes_in_binaries() const { return bytes_in_binaries_; }

  // These roots last from one runtime call to the next.
  struct Lasting {
    // While a source is partitioned, these are its part that no task has yet, its part whose
    // results have not been imported, and the tasks' captures.
    Term unassigned = kNil, unimported = kNil, captures = kNil;
    Term chunk = kNil;  // the binary that short bitstrings are put in
    // These are the maps that hash tables have lately become.
    std::array<Term, 4> maps = {kNil, kNil, kNil, kNil};
  };

  ErlNifEnv* env = nullptr;
  TermFacts facts;
  Budget budget;
  Heap heap{*this};
  Scratch scratch{budget};
  Frames recursion{*this, budget};
  Lookups lookups;
  std::vector<Term> held;
  Lasting lasting;
  std::span<uint8_t> free_in_chunk;
  std::array<std::pair<uint64_t, int64_t>, 4> tables_of_maps{};  // their names and versions
  std::vector<uint64_t> paths_taken;
  bool may_suspend = false;
  // This is null on one thread.
  std::unique_ptr<ParallelState> parallel;
  // The tasks of a parallel for outlast the call, so that the next call finds their workers awake.
  std::optional<TaskGroup> loop_tasks;
  std::unique_ptr<Multiplication> multiplication;
  bool used_blas = false;
  int64_t spent_in_long_loops = 0;
  int64_t pure_upcalls = 0;
  Stopwatch* stopwatch = nullptr;  // not for a task to use

  Bailout bailout;
  Term result = 0;

 private:
  // Much fuel may outlast a short slice, and little fuel has fast code read the clock too often.
  static constexpr int64_t kMuchFuel = 100'000;
  static constexpr int64_t kLittleFuel = 25'000;
  static constexpr int64_t kBuiltinTimeBetweenPolls = 20'000;

  [[nodiscard]] bool is_poll_due() const {
    return builtin_time_ > kBuiltinTimeBetweenPolls || heap.is_due() || facts.is_stressed;
  }
  std::span<Term> lasting_terms() { return {&lasting.unassigned, sizeof(lasting) / sizeof(Term)}; }
  void read_inputs(Term list);
  void enter();
  void check_terms() const;
  void collect();
  void check_memory();
  void suspend(Stop why);

  Fiber fiber_;
  PelemayProgram program_ = nullptr;
  Activation* now_ = nullptr;
  const Turn* turn_ = nullptr;
  Stop stop_ = Stop::Ended;
  uint64_t suspends_ = 0;
  Term root_number_ = 0;  // the last field of the latest root, which no other root has
  size_t root_size_ = 0;
  int64_t fuel_given_ = 0;
  int64_t spent_before_ = 0;
  int64_t builtin_time_ = 0;
  int64_t gained_ = 0;
  int64_t expected_words_ = 0;
  size_t bytes_in_binaries_ = 0;
  std::vector<Term> inputs_;
};

// A Root holds a term across suspensions. Roots must end in the reverse of their order.
class Root {
 public:
  Root(Execution& execution, Term term) : held_(execution.held), index_(held_.size()) {
    held_.push_back(term);
  }
  Root(const Root&) = delete;
  ~Root() { held_.pop_back(); }

  Root& operator=(const Root& other) { return *this = Term{other}; }
  Root& operator=(Term term) { return held_[index_] = term, *this; }
  operator Term() const { return held_[index_]; }

 private:
  std::vector<Term>& held_;
  size_t index_;
};

}  // namespace pelemay::runtime
