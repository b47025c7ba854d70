// An attempt is the strategy that a site's feedback has chosen for one call. It also makes the
// call's answer, as `Pelemay.Nif` describes it, and enters the outcome in the site's record.
#pragma once

#include "runtime/call/site_handle.hpp"
#include "runtime/call/stopwatch.hpp"
#include "runtime/call/timeline.hpp"
#include "runtime/parallel/pool/load.hpp"

namespace pelemay::runtime {

// The library makes these two atoms when it loads, since nearly every answer has one of them.
inline Term ok_atom = 0;
inline Term hand_back = 0;

// A ticket describes a call that is being timed. It passes through Elixir as a tuple of integers,
// so that the time includes the caller's garbage collection, or the run of the original code.
struct Ticket {
  static std::optional<Ticket> read(ErlNifEnv* env, Term term);
  Term make(ErlNifEnv* env) const;
  // `finish` ends the timing and tells the feedback. `waiting` is the length of the run queues.
  void finish(SiteHandle& handle, int64_t waiting) const;

  int64_t size;
  int64_t strategy;
  int64_t work;
  int64_t outlasted;
  int64_t started;
  int64_t running;  // the least time that the call is known to have taken by itself
  int64_t partitions_work;
};

class Attempt {
 public:
  // An IsReady returns whether the site's code for many threads is compiled, and starts on it if
  // not.
  using IsReady = bool (*)(SiteHandle&);

  explicit Attempt(SiteHandle& handle) : handle_(handle) {}

  // `is_ready` is null if this kind of call has no use for threads.
  void choose(ErlNifEnv* env, Term first_input, Term others, IsReady is_ready) {
    is_ready_ = handle_.threads > 1 ? is_ready : nullptr;
    if (handle_.forces_threads) {
      threads_ = is_ready_ != nullptr ? handle_.threads : 1;
    } else if (!handle_.forced || handle_.feedback.longest() > 0) {
      consult(env, first_input, others);
    }
  }
  void choose_device() { choice_.strategy = Strategy::Device; }

  [[nodiscard]] bool runs_on_cpu() const {
    return choice_.strategy != Strategy::Beam && choice_.strategy != Strategy::Device;
  }
  [[nodiscard]] int size() const { return size_; }  // the class of the inputs
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] bool may_add_threads() const { return choice_.may_spread && is_ready_ != nullptr; }
  // `add_threads` is for a call that has turned out long. It returns whether the call got any.
  bool add_threads();
  // The time that a call has lost on many threads before this still counts against that strategy.
  void use_one_thread() {
    threads_ = 1;
    choice_.may_spread = false;
  }
  // `has_taken` is always false for a call that is not being timed.
  [[nodiscard]] bool has_taken(int64_t nanoseconds) const;
  // The feedback must not learn the time of code that is about to be replaced.
  void ignore_time() { choice_.timed = false; }

  // `suspend` returns the reason why the call must end instead, if it has one.
  BailoutReason suspend(Slice& slice, Stop stop, std::optional<int64_t> work);
  Slice resume() { return timeline_.resume(); }
  [[nodiscard]] Slice::Duration running() const { return timeline_.running(); }

  // `redirect` answers a call that is not to run on the CPU. If a device then declines the call,
  // Elixir starts it again as the kind that `fallback` names.
  Term redirect(ErlNifEnv* env, const char* fallback) const;
  // `is_provisional` says that the call ran code which is about to be replaced.
  Term bail_out(ErlNifEnv* env, BailoutReason why, int line = 0, bool is_provisional = false) const;
  // `work` is the BEAM's nanoseconds for the call, as native code counted them.
  Term succeed(ErlNifEnv* env, Term result, int64_t work, int threads, bool ran_vectors) {
    (ran_vectors ? handle_.vector_calls : handle_.scalar_calls).increment();
    handle_.feedback.note_work(work);
    handle_.backoff.succeeded();
    handle_.profitability.credit(static_cast<int64_t>(choice_.saving * static_cast<float>(work)));
    const Term answer = enif_make_tuple2(env, ok_atom, result);
    const bool is_plain = !choice_.timed && !choice_.is_for_the_count && !stopwatch.runs();
    return is_plain && threads == 1 ? answer : with_timings(env, answer, work, threads);
  }

  Stopwatch stopwatch;

 private:
  void consult(ErlNifEnv* env, Term first_input, Term others);
  Term with_timings(ErlNifEnv* env, Term answer, int64_t work, int threads);
  Term ticket(ErlNifEnv* env, int64_t work) const;
  Term then_time_the_beam(ErlNifEnv* env, Term answer, int64_t work, int64_t outlasted = 0) const;

  SiteHandle& handle_;
  Feedback::Choice choice_;
  IsReady is_ready_ = nullptr;
  int size_ = 0;
  int threads_ = 1;
  int64_t started_ = 0;
  Timeline timeline_;
  Load load_;
};

// `size_class` returns about the logarithm of the product of the inputs' sizes, which is less than
// `Feedback::kSizes`. It is in input_size.cpp.
int size_class(ErlNifEnv* env, const SiteHandle& handle, Term first_input, Term others);

}  // namespace pelemay::runtime
