// What a site has learned, for each size of input, about the ways to run a call. Now and then the
// best way meets a candidate in a trial of a few timed calls each. The more the candidate loses by,
// the longer it is until the next, so trials cost about a hundredth of the time.
//
// Callers race on all of it. A lost update only moves a trial, or spoils one.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "jit/tuning/deadline.hpp"

namespace pelemay {

enum class Strategy : uint8_t { Beam, OneThread, ManyThreads, Device };

class Feedback {
 public:
  static constexpr int kSizes = 64;

  // The ways besides one thread.
  struct Strategies {
    bool beam = false;
    bool many = false;
    bool device = false;
    bool many_copy_nothing = false;  // and so may gain even on a short call
  };

  struct Choice {
    Strategy strategy = Strategy::OneThread;
    bool timed = false;
    // Many threads are untried at this size, so the call may turn to them if it goes on for long.
    bool may_spread = true;
    bool is_candidate = false;
    // The BEAM counts no work. So where calls differ, one is run natively for its count, and then
    // again on the BEAM for its time.
    bool is_for_the_count = false;
    // The BEAM has the call, which is so short that being turned away by the NIF slows it down.
    bool is_too_short = false;
    // The nanoseconds that native code saves for each unit of work.
    float saving = 0;
    Deadline deadline;
  };

  struct Sample {
    Strategy strategy;
    int64_t nanoseconds;
    // What native code counted of the BEAM's nanoseconds. Calls are compared by time for each. It
    // is 0 where nothing counted.
    int64_t work;
    // For the BEAM, the nanoseconds after which native code gave this same call up, or 0.
    int64_t outlasted = 0;
  };

  struct Lesson {
    Strategy best;
    int64_t nanoseconds;
  };

  // The time of about the longest native call. It is 0 while the site has had only short calls,
  // which are not worth sizing up.
  [[nodiscard]] int64_t longest() const { return longest_; }
  void note_work(int64_t work);

  [[nodiscard]] Choice choose(int size, Strategies ready);
  // Gives whether a call that the BEAM must take anyway should be timed there.
  [[nodiscard]] bool wants_beam_time(int size);
  // Gives whether it has come to a new decision.
  bool learn(int size, Sample sample, Strategies possible);
  // After a call that the device did not take: its kernel is on its way, or else it cannot.
  void bar_device(int size, bool is_on_its_strategy);

  // Empty for a size that has had no trial.
  [[nodiscard]] std::optional<Lesson> lesson(int size) const;
  [[nodiscard]] std::string save() const;
  // Ignores anything that `save` could not have given.
  void load(std::string_view saved);

 private:
  template <typename Value>
  class Racy {
   public:
    Racy(Value value = {}) : value_(value) {}
    operator Value() const { return value_.load(std::memory_order_relaxed); }
    Racy& operator=(Value value) {
      value_.store(value, std::memory_order_relaxed);
      return *this;
    }

   private:
    std::atomic<Value> value_;
  };

  // In nanoseconds. A call that is this long is always timed, and may be worth splitting.
  static constexpr float kLong = 40'000;
  // Below this, even being turned away by the NIF is a loss, which the ledger deals with.
  static constexpr float kShort = 5'000;
  static constexpr int kLongestWait = 4096;
  // So many calls in a row with about the same work show that the next will have it too.
  static constexpr int kSteady = 8;
  // A trial is followed by so many calls for each call's time that it lost. A new decision is
  // checked sooner.
  static constexpr float kPatience = 100;
  static constexpr float kPatienceWhenNew = 25;
  static constexpr int kUnscheduled = -1;
  // The values of `longest_` for a site that sizes its calls before any native time is known.
  static constexpr int64_t kNew = 1;
  static constexpr int64_t kHasLongCalls = 2;

  struct Score {
    Racy<float> nanoseconds, work;
    // The call that took the most time for its work.
    Racy<float> worst_nanoseconds, worst_work;
    Racy<float> least_cost;

    void add(float call_nanoseconds, float call_work, bool is_short);
    // The time for each unit of work, over all the calls or over all but the worst.
    [[nodiscard]] float cost(bool drops_worst) const;
  };

  struct Record {
    Racy<Strategy> best = Strategy::OneThread, candidate = Strategy::OneThread;
    Racy<bool> contested, tried_many, tried_device;
    // Of the best way, lately.
    Racy<float> nanoseconds, work;
    Racy<bool> is_cold;  // while those are of its first call alone
    // Samples in a row with about the same work, and with another time for it.
    Racy<int> steady, strange;
    // The BEAM's latest time, and its time for each unit of work. Either is 0 until it is measured.
    Racy<float> beam_time, beam_cost;
    Racy<float> trust = 1;  // multiplies the wait for the next trial with the BEAM
    // The calls until the next trial: of a native way with the BEAM, and of any other pair.
    Racy<int> calls_to_beam = kUnscheduled, calls_to_wait;
    // The candidate has the first `burst` of the calls that are left, and the best way the others.
    Racy<int> burst, left;
    // Calls of the candidate before those, in which a worker has time to wake.
    Racy<int> warming_up;
    // The calls that have asked to run natively against the BEAM since one last reported.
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
  bool end_trial(Record& record, float candidates_cost, float own_cost);
  static void watch(Record& record, float nanoseconds, float work);
  bool is_beam_due(Record& record) const;
  static void start_native_trial(Record& record, Strategies possible);
  static void start_trial(Record& record, Strategy candidate);

  std::array<Record, kSizes> records_;
  Racy<int64_t> longest_ = kNew;
  // The latest `beam_cost` of any size.
  Racy<float> beam_cost_;
  // The requests to time the BEAM since one last ended.
  Racy<uint32_t> beam_requests_;
};

}  // namespace pelemay
