// What a site has learned, for each size of input, about the ways to run a call. Now and then the
// best way meets a rival in a contest of a few timed calls each. The more the rival loses by, the
// longer it is until the next, so contests cost about a hundredth of the time.
//
// Callers race on all of it. A lost update only moves a contest, or spoils one.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pelemay {

enum class Way : uint8_t { Beam, OneThread, ManyThreads, Device };

class Feedback {
 public:
  static constexpr int kSizes = 64;

  // The ways besides one thread.
  struct Ways {
    bool beam = false;
    bool many = false;
    bool device = false;
    bool many_copy_nothing = false;  // and so may gain even on a short call
  };

  struct Choice {
    Way way = Way::OneThread;
    bool timed = false;
    // Many threads are untried at this size, so the call may turn to them if it goes on for long.
    bool may_spread = true;
    bool is_rival = false;
  };

  struct Sample {
    Way way;
    int64_t nanoseconds;
    // What native code counted of the BEAM's nanoseconds. Calls are compared by time for each. The
    // BEAM and a device count none.
    int64_t work;
  };

  struct Lesson {
    Way best;
    int64_t nanoseconds;
  };

  // Until a site has had a long call, its calls are not worth sizing up.
  [[nodiscard]] int64_t longest() const { return longest_.load(std::memory_order_relaxed); }
  void note_work(int64_t work);

  [[nodiscard]] Choice choose(int size, Ways ready) const;
  // Gives whether it has come to a new decision.
  bool learn(int size, Sample sample, Ways possible);
  // After a call that the device did not take: its kernel is on its way, or else it cannot.
  void bar_device(int size, bool is_on_its_way);

  // Empty for a size that has had no contest.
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

  struct Score {
    Racy<float> total, worst;
  };

  struct Record {
    Racy<Way> best = Way::OneThread, rival = Way::OneThread;
    Racy<bool> contested, tried_many, tried_device;
    // Of the best way, lately.
    Racy<float> nanoseconds, work;
    // Samples in a row with about the same work, and with another time for it.
    Racy<int> steady, strange;
    Racy<int> calls_to_wait;
    // The rival has the first `burst` of the calls that are left, and the best way the others.
    Racy<int> burst, left;
    // Calls of the rival before those, in which a worker has time to wake.
    Racy<int> warming_up;
    std::array<Score, 2> scores;
  };

  static bool score(Record& record, float cost);
  static bool end_contest(Record& record, float rivals_cost, float own_cost);
  static void watch(Record& record, float nanoseconds, float work);
  static void start_contest(Record& record, Ways possible);

  std::array<Record, kSizes> records_;
  std::atomic<int64_t> longest_ = 0;
};

}  // namespace pelemay
