// Feedback chooses a strategy for each call of a site, from the times of earlier calls of about
// that size. Now and then the best strategy meets a candidate in a trial of a few timed calls each.
// The more the candidate loses by, the later the next trial is, so trials cost about a hundredth of
// the time.
//
// Times are in nanoseconds. Work is native code's own count of the nanoseconds that the BEAM would
// take, and a cost is a time for each unit of work.
//
// Callers race on all of this state. A lost update only moves a trial, or spoils one.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pelemay {

enum class Strategy : uint8_t { Beam, OneThread, ManyThreads, Device };

// A Deadline tells when a native call has run so long that the BEAM would have been faster.
struct Deadline {
  // A call that ends within this time has too little to lose, and is too short to judge alone.
  static constexpr float kLeast = 1'000'000;

  float beam_time = 0;  // of an earlier call of this size, or 0
  float cost = 0;       // the most that is allowed, or 0 for no deadline
  // Workers report their work late, so on many threads the deadline binds only a doubtful site.
  bool binds_threads = false;

  [[nodiscard]] bool has_passed(int64_t time, int64_t work, int threads) const {
    return cost > 0 && (threads == 1 || binds_threads) &&
           static_cast<float>(time) >
               std::max({kLeast, beam_time, cost * static_cast<float>(work)});
  }
};

class Feedback {
 public:
  static constexpr int kSizes = 64;

  // These flags say which strategies are open. One thread always is.
  struct Strategies {
    bool beam = false;
    bool many = false;
    bool device = false;
    bool many_copy_nothing = false;  // Many threads may then gain even on a short call.
  };

  struct Choice {
    Strategy strategy = Strategy::OneThread;
    bool timed = false;
    // Many threads are untried at this size, so the call may turn to them if it goes on for long.
    bool may_spread = true;
    bool is_candidate = false;
    // The BEAM counts no work. So where calls differ in their work, one runs natively for its
    // count, and then again on the BEAM for its time.
    bool is_for_the_count = false;
    // The BEAM has the call, which is so short that being turned away by the NIF slows it down.
    bool is_too_short = false;
    float saving = 0;  // the BEAM's cost less that of native code
    Deadline deadline;
  };

  struct Sample {
    Strategy strategy;
    int64_t nanoseconds;
    int64_t work;  // 0 if it was not counted
    // If native code passed its deadline on this same call, `outlasted` is how long it had run.
    int64_t outlasted = 0;
  };

  // A Winner is the outcome of a size's trials, with the recent time of the best strategy.
  struct Winner {
    Strategy best;
    int64_t nanoseconds;
  };

  // `longest` returns about the time of the longest native call. It returns 0 while the site has
  // had only short calls, whose inputs are not worth measuring.
  [[nodiscard]] int64_t longest() const { return longest_; }
  void note_work(int64_t work);

  [[nodiscard]] Choice choose(int size, Strategies ready);
  // `wants_beam_time` returns whether to time a call that must run on the BEAM anyway.
  [[nodiscard]] bool wants_beam_time(int size);
  // `learn` returns whether the sample led to a new decision.
  bool learn(int size, Sample sample, Strategies possible);
  // `bar_device` follows a call that the device declined. The device is tried again soon if its
  // kernel `is_compiling`, and much later otherwise.
  void bar_device(int size, bool is_compiling);

  // A size that has had no trial has no result.
  [[nodiscard]] std::optional<Winner> winner(int size) const;
  [[nodiscard]] std::string save() const;
  // `load` ignores anything that `save` could not have written.
  void load(std::string_view saved);

 private:
  // A Racy value has relaxed loads and stores, and no atomic update.
  template <typename Value>
  class Racy {
   public:
    Racy(Value value = {}) : value_(value) {}
    operator Value() const { return value_.load(std::memory_order_relaxed); }
    Racy& operator=(Value value) {
      value_.store(value, std::memory_order_relaxed);
      return *this;
    }
    Racy& operator=(const Racy& other) { return *this = Value{other}; }

   private:
    std::atomic<Value> value_;
  };

  // A call that is this long is always timed, and may be worth partitioning.
  static constexpr float kLong = 40'000;
  // For a shorter call than this, even being turned away by the NIF is a loss: see Profitability.
  static constexpr float kShort = 5'000;
  static constexpr int kLongestWait = 4096;
  // This many calls in a row with about the same work show that the next will have it too.
  static constexpr int kSteady = 8;
  // For each call's worth of time that a trial lost, this many calls pass before the next trial. A
  // new decision is checked sooner.
  static constexpr float kPatience = 100;
  static constexpr float kPatienceWhenNew = 25;
  static constexpr int kUnscheduled = -1;
  // `longest_` has one of these values if calls are to be sized before any native time is known.
  static constexpr int64_t kNew = 1;
  static constexpr int64_t kHasLongCalls = 2;

  // A Score adds up one side of a trial.
  struct Score {
    Racy<float> nanoseconds, work;
    // These two are of the call with the greatest cost.
    Racy<float> worst_nanoseconds, worst_work;
    Racy<float> least_cost;

    void add(float call_nanoseconds, float call_work, bool is_short);
    // `cost` is the mean over all the calls, or over all but the worst.
    [[nodiscard]] float cost(bool drops_worst) const;
  };

  // A Record has all that is known of one size.
  struct Record {
    Racy<Strategy> best = Strategy::OneThread, candidate = Strategy::OneThread;
    Racy<bool> is_decided, tried_many, tried_device;
    // These are moving averages for the best strategy.
    Racy<float> nanoseconds, work;
    Racy<bool> is_cold;  // true while the averages are of its first call alone
    // These count the samples in a row with about the same work, and with a very different cost.
    Racy<int> steady, outliers;
    // The BEAM's latest time and its cost are each 0 until they are measured.
    Racy<float> beam_time, beam_cost;
    Racy<float> trust = 1;  // a factor of the wait for the next trial with the BEAM
    // These count the calls until the BEAM is the candidate, and until any other strategy is.
    Racy<int> calls_to_beam = kUnscheduled, calls_to_wait;
    // A trial gives the candidate `burst` calls, and then the best strategy as many. `left` remain.
    Racy<int> burst, left;
    // The candidate first gets this many unscored calls, in which a worker has time to wake.
    Racy<int> warming_up;
    // This counts the calls that have asked to run natively against the BEAM since one last
    // reported.
    Racy<uint32_t> retries;
    std::array<Score, 2> scores;
  };

  static int calls_a_sample(float nanoseconds);
  static int whole_calls(float calls) { return static_cast<int>(std::min(calls, 1e9F)); }

  [[nodiscard]] static Choice next_strategy(const Record& record, Strategies ready);
  [[nodiscard]] float expected_beam_cost(const Record& record) const;
  [[nodiscard]] Deadline deadline(const Record& record) const;
  bool may_time_beam();
  static bool may_retry(Record& record);
  void size_calls();

  bool concede(Record& record, float nanoseconds, float outlasted);
  bool score(Record& record, float nanoseconds, float work);
  bool end_trial(Record& record, float candidate_cost, float best_cost);
  static void update_averages(Record& record, float nanoseconds, float work);
  bool is_beam_due(Record& record) const;
  static void start_native_trial(Record& record, Strategies possible);
  static void start_trial(Record& record, Strategy candidate);

  std::array<Record, kSizes> records_;
  Racy<int64_t> longest_ = kNew;
  Racy<float> beam_cost_;         // the latest `beam_cost` of any size
  Racy<uint32_t> beam_requests_;  // the requests to time the BEAM since one last ended
};

}  // namespace pelemay
