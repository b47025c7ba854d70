// The way that one call is run, as its site's feedback chooses it; and the report of how that went.
#pragma once

#include "runtime/call/site_handle.hpp"
#include "runtime/call/timeline.hpp"
#include "runtime/parallel/pool/load.hpp"

namespace pelemay::nif {

class Attempt {
 public:
  // Whether the site's code for many threads is there. It is compiled once this is first asked.
  using IsReady = bool (*)(SiteHandle&);

  // What native code did. `work` is the BEAM's nanoseconds for it, as counted.
  struct Tally {
    int64_t work;
    int threads;
    Stopwatch& stopwatch;
  };

  // `is_ready` is null if this way of running the site has no use for threads.
  void choose(ErlNifEnv* env, SiteHandle& handle, Term first_input, Term others, IsReady is_ready) {
    is_ready_ = handle.threads > 1 ? is_ready : nullptr;
    if (handle.forces_threads) {
      threads_ = is_ready_ != nullptr ? handle.threads : 1;
    } else if (!handle.forced || handle.feedback.longest() > 0) {
      consult(env, handle, first_input, others);
    }
  }

  [[nodiscard]] bool leaves_it_to_the_beam() const { return choice_.strategy == Strategy::Beam; }
  [[nodiscard]] bool leaves_it_to_a_device() const { return choice_.strategy == Strategy::Device; }
  [[nodiscard]] int threads() const { return threads_; }
  // For a call that has turned out long. Gives whether it now has more threads.
  bool spread(SiteHandle& handle);
  [[nodiscard]] bool may_spread() const { return choice_.may_spread && is_ready_ != nullptr; }
  // After a failure on many threads, whose time still counts against them.
  void narrow() {
    threads_ = 1;
    choice_.may_spread = false;
  }
  // Is false for a call that is not timed.
  [[nodiscard]] bool has_taken(int64_t nanoseconds) const;
  // For a call that runs code which is about to be replaced.
  void ignore_time() { choice_.timed = false; }

  // Gives why the call must end instead of pausing, if it must. `work` is its count so far.
  BailoutReason suspend(const SiteHandle& handle, Slice& slice, Timeline::Suspension why,
                        std::optional<int64_t> work);
  Slice resume() { return timeline_.resume(); }
  [[nodiscard]] Slice::Duration running() const { return timeline_.running(); }

  // These wrap an answer as `Pelemay.Nif` describes.
  Term answer_for_the_beam(ErlNifEnv* env, SiteHandle& handle) const;
  // `is_provisional` says that the call ran code which is about to be replaced.
  Term bail_out(ErlNifEnv* env, SiteHandle& handle, BailoutReason why, int line = 0,
                bool is_provisional = false) const;
  Term answer_for_a_device(ErlNifEnv* env, const char* otherwise) const;
  Term report(ErlNifEnv* env, SiteHandle& handle, Term answer, const Tally& tally) const {
    handle.feedback.note_work(tally.work);
    handle.backoff.succeeded();
    handle.profitability.credit(
        static_cast<int64_t>(choice_.saving * static_cast<float>(tally.work)));
    return choice_.timed || choice_.is_for_the_count || tally.threads > 1 || tally.stopwatch.runs()
               ? report_in_full(env, handle, answer, tally)
               : answer;
  }

  // Ends the timing of a call, once Elixir has it back and has collected its garbage.
  // `waiting` is the length of the node's run queues.
  static void learn(ErlNifEnv* env, SiteHandle& handle, Term term, int64_t waiting = 0);
  static void bar_device(ErlNifEnv* env, SiteHandle& handle, Term term, bool is_on_its_strategy);

 private:
  void consult(ErlNifEnv* env, SiteHandle& handle, Term first_input, Term others);
  Term report_in_full(ErlNifEnv* env, SiteHandle& handle, Term answer, const Tally& tally) const;
  Term ticket(ErlNifEnv* env, int64_t work) const;
  Term then_time_the_beam(ErlNifEnv* env, Term answer, int64_t work, int64_t outlasted = 0) const;

  Feedback::Choice choice_;
  IsReady is_ready_ = nullptr;
  int size_ = 0;
  int threads_ = 1;
  int64_t started_ = 0;
  Timeline timeline_;
  Load load_;
};

}  // namespace pelemay::nif
