// The part of a site's feedback that scores a contest between two ways, and decides it.
#include <algorithm>

#include "jit/tuning/feedback.hpp"

namespace pelemay {

void Feedback::start_contest(Record& record, Way rival) {
  constexpr float kContest = 1'000'000;
  constexpr float kWaking = 250'000;
  constexpr int kColdCalls = 8;
  for (Score& score : record.scores) {
    for (Racy<float>* sum : {&score.nanoseconds, &score.work, &score.worst_nanoseconds,
                             &score.worst_work, &score.least_cost})
      *sum = 0;
  }
  const float calls = kContest / record.nanoseconds;
  // A native call that follows the BEAM's collects its garbage, so one call would not be fair.
  const int fewest = record.best == Way::Beam ? 2 : 1;
  record.burst = calls < 0.02F ? fewest : std::clamp(static_cast<int>(calls), 4, 64);
  record.rival = rival;
  record.retries = 0;
  record.left = 2 * record.burst;
  if (rival == Way::ManyThreads) {
    record.warming_up = static_cast<int>(kWaking / record.nanoseconds);
  } else {
    record.warming_up = record.nanoseconds < kShort ? kColdCalls : 0;
  }
}

// One garbage collection outweighs a whole burst of short calls, and falls to either side by
// chance.
void Feedback::Score::add(float call_nanoseconds, float call_work, bool is_short) {
  constexpr float kJitter = 500;
  if (least_cost == 0 || call_nanoseconds < least_cost * call_work)
    least_cost = call_nanoseconds / call_work;
  if (is_short) call_nanoseconds = std::min(call_nanoseconds, 3 * least_cost * call_work + kJitter);
  nanoseconds = nanoseconds + call_nanoseconds;
  work = work + call_work;
  if (call_nanoseconds * worst_work < worst_nanoseconds * call_work) return;
  worst_nanoseconds = call_nanoseconds;
  worst_work = call_work;
}

float Feedback::Score::cost(bool drops_worst) const {
  const float dropped = drops_worst ? 1 : 0;
  return (nanoseconds - dropped * worst_nanoseconds) / std::max(work - dropped * worst_work, 1.F);
}

// A burst's worst call does not count: the caller may have been kept waiting. A contest ends early
// if the rival is far from what the best way has taken lately.
bool Feedback::score(Record& record, float nanoseconds, float work) {
  record.retries = 0;
  if (record.warming_up > 0) {
    record.warming_up = record.warming_up - 1;
    return false;
  }
  const int left = record.left;
  const int burst = std::max<int>(record.burst, 1);
  record.scores[left > burst ? 0 : 1].add(nanoseconds, work, record.nanoseconds < kShort);
  record.left = std::max(left - 1, 0);

  const int calls = std::min(2 * burst - left + 1, burst);
  const float rivals = record.scores[0].cost(calls > 1);
  const bool is_guessed = record.best == Way::Beam && record.steady < kSteady;
  const float lately = is_guessed ? float{record.beam_cost} : record.nanoseconds / record.work;
  if (left == 1) {
    // Native code inherits the BEAM's garbage, and the BEAM inherits a heap with room. So the best
    // way's time before the contest counts too.
    float own = record.scores[1].cost(burst > 1);
    if (record.rival == Way::Beam) own = std::min(own, lately);
    if (record.best == Way::Beam && !is_guessed) own = std::max(own, 0.8F * lately);
    return end_contest(record, rivals, own);
  }
  if (left <= burst || lately == 0) return false;

  // A few short calls say little of the BEAM, and a device's first calls also set up its memory.
  const Score& own = record.scores[0];
  const bool has_beam = record.rival == Way::Beam || record.best == Way::Beam;
  const bool is_telling = has_beam ? own.nanoseconds - own.worst_nanoseconds > kLong
                                   : calls == 2 && record.rival != Way::Device;
  const bool is_long_on_beam = record.rival == Way::Beam && record.nanoseconds > kLong;
  const bool is_plain =
      (is_telling && rivals > 2 * lately) ||
      (is_long_on_beam && (rivals > 4 * lately || rivals < lately / 2)) ||
      (calls == burst && rivals < 0.7F * lately && (!has_beam || is_long_on_beam));
  return is_plain && end_contest(record, rivals, lately);
}

// The BEAM wins a near thing, so that native code is never slower. One thread wins one with the
// others, since it takes no more cores.
bool Feedback::end_contest(Record& record, float rivals_cost, float own_cost) {
  constexpr std::array kHandicaps = {0.95F, 1.F, 1.05F, 1.05F};
  constexpr float kTiming = 200;
  const Way best = record.best;
  const Way rival = record.rival;
  const auto handicap = [&](Way way) { return kHandicaps[static_cast<size_t>(way)]; };
  const bool wins = rivals_cost * handicap(rival) < own_cost * handicap(best);
  const bool has_beam = rival == Way::Beam || best == Way::Beam;
  const bool is_new = wins || !record.contested || (has_beam && record.beam_cost == 0);

  const float ratio = std::max(rivals_cost, 1e-6F) / std::max(own_cost, 1e-6F);
  const float loss = std::max({ratio, 1 / ratio, 1.1F}) - 1;
  const float patience = is_new ? kPatienceWhenNew : kPatience;
  if (has_beam) {
    const auto calls =
        static_cast<float>(std::min<int>(2 * record.burst - record.left, record.burst));
    const float overhead = (record.steady < kSteady ? 1.F : 0.F) + 2 * kTiming / record.nanoseconds;
    const bool beam_wins = (wins ? rival : best) == Way::Beam;
    // Each contest may be spoiled by noise, so native code that keeps winning meets ever fewer.
    constexpr float kMostTrust = 16;
    record.trust = beam_wins ? 1 : std::min(2 * record.trust, kMostTrust);
    const int wait = whole_calls(calls * (loss + overhead) * patience * record.trust);
    (beam_wins ? record.calls_to_wait : record.calls_to_beam) = wait;
    record.beam_cost = std::max(rival == Way::Beam ? rivals_cost : own_cost, 1e-6F);
    beam_cost_ = float{record.beam_cost};
    // The verdict on unsized calls must not hold for the long ones that may follow.
    if (beam_wins) size_calls();
  } else {
    record.calls_to_wait =
        std::min(whole_calls(static_cast<float>(record.burst) * loss * patience), kLongestWait);
  }
  record.left = 0;
  record.contested = true;
  record.tried_many = record.tried_many || rival == Way::ManyThreads;
  record.tried_device = record.tried_device || rival == Way::Device;
  record.nanoseconds = std::max((wins ? rivals_cost : own_cost) * record.work, 1.F);
  if (wins) record.best = rival;
  return is_new;
}

}  // namespace pelemay
