// An activation is one entry into the NIF on behalf of a call. A short call has just one, and a
// long call has another after each suspension.
#pragma once

#include <algorithm>
#include <chrono>

#include "erts/terms.hpp"

namespace pelemay::runtime {

// A slice is the time for which an activation may hold its scheduler. Reading the clock costs as
// much as a short call's work, so the first step of work is estimated, and the clock starts later.
class Slice {
 public:
  using Clock = std::chrono::steady_clock;
  using Duration = std::chrono::nanoseconds;

  // A short slice is about as long as the VM's own turn of 4,000 reductions.
  static constexpr Duration kShort = std::chrono::microseconds(30);
  static constexpr Duration kLong = std::chrono::microseconds(500);
  // Work that cannot stop half way may run on past the slice's end, up to this.
  static constexpr Duration kLongest = std::chrono::milliseconds(1);

  // A call's first slice is short, since the call cannot know yet whether other processes wait.
  Slice() = default;
  Slice(Clock::time_point start, Duration length) : start_(start), length_(length) {}

  void estimate(Duration first_step) {
    if (start_ == Clock::time_point{}) before_start_ = first_step;
  }

  // A result is built in long slices, because the VM may copy its parts at each suspension.
  void lengthen() { length_ = kLong; }
  [[nodiscard]] bool is_short() const { return length_ == kShort; }

  Duration measured() {
    const Clock::time_point now = Clock::now();
    if (start_ == Clock::time_point{}) start_ = now;
    return now - start_;
  }
  Duration used() { return before_start_ + measured(); }

  // The estimate is a worst case, so it is too coarse to end a short slice.
  bool is_over() { return (is_short() ? measured() : used()) > length_; }

  // `charge` takes the time out of the process's reductions, so that many short calls yield too.
  void charge(ErlNifEnv* env) {
    constexpr Duration kPercent = 2 * kShort / 100;
    // Most work takes a fraction of its estimate.
    const Duration time =
        before_start_ / 4 + (start_ == Clock::time_point{} ? Duration{} : measured());
    enif_consume_timeslice(env, static_cast<int>(std::clamp<int64_t>(time / kPercent, 1, 100)));
  }

 private:
  Clock::time_point start_;
  Duration before_start_{};
  Duration length_ = kShort;
};

// An activation stops in one of these ways. All but the first suspend the call.
enum class Stop : uint8_t { Ended, Yield, Upcall };

struct Activation {
  Stop end(Term final_answer) { return answer = final_answer, Stop::Ended; }
  Stop upcall(Term request) { return answer = request, Stop::Upcall; }

  ErlNifEnv* env;
  // These three terms pass through the VM at a suspension, which may move them. A suspended call
  // reaches no other term, apart from atoms, unless `root` holds it.
  Term site;
  Term inputs;
  Term root;
  Term reply = 0;   // Elixir's reply, if the call has resumed after an upcall
  Term answer = 0;  // what `end` or `upcall` was given
  Slice slice;
};

}  // namespace pelemay::runtime
