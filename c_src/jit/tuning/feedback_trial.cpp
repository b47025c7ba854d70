// The part of a site's feedback that scores a trial between two ways, and decides it.
#include <algorithm>

#include "jit/tuning/feedback.hpp"

namespace pelemay {

void Feedback::start_trial(Record& record, Strategy candidate) {
  constexpr float kTrial = 1'000'000;
  constexpr float kWaking = 250'000;
  constexpr int kColdCalls = 8;
  for (Score& score : record.scores) {
    for (Racy<float>* sum : {&score.nanoseconds, &score.work, &score.worst_nanoseconds,
                             &score.worst_work, &score.least_cost})
      *sum = 0;
  }
  const float calls = kTrial / record.nanoseconds;
  // A native call that follows the BEAM's collects its garbage, so one call would not be fair.
  const int fewest = record.best == Strategy::Beam ? 2 : 1;
  record.burst = calls < 0.02F ? fewest : std::clamp(static_cast<int>(calls), 4, 64);
  record.candidate = candidate;
  record.retries = 0;
  record.left = 2 * record.burst;
  if (candidate == Strategy::ManyThreads) {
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

// A burst's worst call does not count: the caller may have been kept waiting. A trial ends early
// if the candidate is far from what the best way has taken lately.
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
  const float candidates = record.scores[0].cost(calls > 1);
  const bool is_guessed = record.best == Strategy::Beam && record.steady < kSteady;
  const float lately = is_guessed ? float{record.beam_cost} : record.nanoseconds / record.work;
  if (left == 1) {
    // Native code inherits the BEAM's garbage, and the BEAM inherits a heap with room. So the best
    // way's time before the trial counts too.
    float own = record.scores[1].cost(burst > 1);
    if (record.candidate == Strategy::Beam) own = std::min(own, lately);
    if (record.best == Strategy::Beam && !is_guessed) own = std::max(own, 0.8F * lately);
    return end_trial(record, candidates, own);
  }
  if (left <= burst || lately == 0) return false;

  // A few short calls say little of the BEAM, and a device's first calls also set up its memory.
  const Score& own = record.scores[0];
  const bool has_beam = record.candidate == Strategy::Beam || record.best == Strategy::Beam;
  const bool is_telling = has_beam ? own.nanoseconds - own.worst_nanoseconds > kLong
                                   : calls == 2 && record.candidate != Strategy::Device;
  const bool is_long_on_beam = record.candidate == Strategy::Beam && record.nanoseconds > kLong;
  const bool is_plain =
      (is_telling && candidates > 2 * lately) ||
      (is_long_on_beam && (candidates > 4 * lately || candidates < lately / 2)) ||
      (calls == burst && candidates < 0.7F * lately && (!has_beam || is_long_on_beam));
  return is_plain && end_trial(record, candidates, lately);
}

// The BEAM wins a near thing, so that native code is never slower. One thread wins one with the
// others, since it takes no more cores.
bool Feedback::end_trial(Record& record, float candidates_cost, float own_cost) {
  constexpr std::array kHandicaps = {0.95F, 1.F, 1.05F, 1.05F};
  constexpr float kTiming = 200;
  const Strategy best = record.best;
  const Strategy candidate = record.candidate;
  const auto handicap = [&](Strategy strategy) {
    return kHandicaps[static_cast<size_t>(strategy)];
  };
  const bool wins = candidates_cost * handicap(candidate) < own_cost * handicap(best);
  const bool has_beam = candidate == Strategy::Beam || best == Strategy::Beam;
  const bool is_new = wins || !record.contested || (has_beam && record.beam_cost == 0);

  const float ratio = std::max(candidates_cost, 1e-6F) / std::max(own_cost, 1e-6F);
  const float loss = std::max({ratio, 1 / ratio, 1.1F}) - 1;
  const float patience = is_new ? kPatienceWhenNew : kPatience;
  if (has_beam) {
    const auto calls =
        static_cast<float>(std::min<int>(2 * record.burst - record.left, record.burst));
    const float overhead = (record.steady < kSteady ? 1.F : 0.F) + 2 * kTiming / record.nanoseconds;
    const bool beam_wins = (wins ? candidate : best) == Strategy::Beam;
    // Each trial may be spoiled by noise, so native code that keeps winning meets ever fewer.
    constexpr float kMostTrust = 16;
    record.trust = beam_wins ? 1 : std::min(2 * record.trust, kMostTrust);
    const int wait = whole_calls(calls * (loss + overhead) * patience * record.trust);
    (beam_wins ? record.calls_to_wait : record.calls_to_beam) = wait;
    record.beam_cost = std::max(candidate == Strategy::Beam ? candidates_cost : own_cost, 1e-6F);
    beam_cost_ = float{record.beam_cost};
    // The verdict on unsized calls must not hold for the long ones that may follow.
    if (beam_wins) size_calls();
  } else {
    record.calls_to_wait =
        std::min(whole_calls(static_cast<float>(record.burst) * loss * patience), kLongestWait);
  }
  record.left = 0;
  record.contested = true;
  record.tried_many = record.tried_many || candidate == Strategy::ManyThreads;
  record.tried_device = record.tried_device || candidate == Strategy::Device;
  record.nanoseconds = std::max((wins ? candidates_cost : own_cost) * record.work, 1.F);
  if (wins) record.best = candidate;
  return is_new;
}

}  // namespace pelemay
