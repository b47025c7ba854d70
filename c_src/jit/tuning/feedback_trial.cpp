// This part of Feedback scores a trial between two strategies, and decides it.
#include <algorithm>

#include "jit/tuning/feedback.hpp"

namespace pelemay {

void Feedback::start_trial(Record& record, Strategy candidate) {
  constexpr float kTrial = 1'000'000;
  constexpr float kWaking = 250'000;
  constexpr int kColdCalls = 8;
  record.scores = {};
  const float calls = kTrial / record.nanoseconds;
  // A native call that follows the BEAM's collects its garbage, so one call would not be fair.
  const int fewest = record.best == Strategy::Beam ? 2 : 1;
  record.burst = calls < 0.02F ? fewest : std::clamp(static_cast<int>(calls), 4, 64);
  record.candidate = candidate;
  record.retries = 0;
  record.left = 2 * record.burst;
  record.warming_up = record.nanoseconds < kShort ? kColdCalls : 0;
  if (candidate == Strategy::ManyThreads)
    record.warming_up = whole_calls(kWaking / record.nanoseconds);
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
// if the candidate is far from the best strategy's recent cost.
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
  const float candidate_cost = record.scores[0].cost(calls > 1);
  const bool is_guessed = record.best == Strategy::Beam && record.steady < kSteady;
  const float recent_cost = is_guessed ? float{record.beam_cost} : record.nanoseconds / record.work;
  if (left == 1) {
    // Native code inherits the BEAM's garbage, and the BEAM inherits a heap with free space. So the
    // best strategy's time before the trial counts too.
    float best_cost = record.scores[1].cost(burst > 1);
    if (record.candidate == Strategy::Beam) best_cost = std::min(best_cost, recent_cost);
    if (record.best == Strategy::Beam && !is_guessed)
      best_cost = std::max(best_cost, 0.8F * recent_cost);
    return end_trial(record, candidate_cost, best_cost);
  }
  if (left <= burst || recent_cost == 0) return false;

  // A few short calls say little of the BEAM, and a device's first calls also set up its memory.
  const Score& so_far = record.scores[0];
  const bool has_beam = record.candidate == Strategy::Beam || record.best == Strategy::Beam;
  const bool is_telling = has_beam ? so_far.nanoseconds - so_far.worst_nanoseconds > kLong
                                   : calls == 2 && record.candidate != Strategy::Device;
  const bool is_long_on_beam = record.candidate == Strategy::Beam && record.nanoseconds > kLong;
  const bool is_clear =
      (is_telling && candidate_cost > 2 * recent_cost) ||
      (is_long_on_beam && (candidate_cost > 4 * recent_cost || candidate_cost < recent_cost / 2)) ||
      (calls == burst && candidate_cost < 0.7F * recent_cost && (!has_beam || is_long_on_beam));
  return is_clear && end_trial(record, candidate_cost, recent_cost);
}

// The BEAM wins a near tie, so that native code is never slower. One thread wins a near tie with
// the other native strategies, since it takes no more cores.
bool Feedback::end_trial(Record& record, float candidate_cost, float best_cost) {
  constexpr std::array kHandicaps = {0.95F, 1.F, 1.05F, 1.05F};
  constexpr float kTiming = 200;
  const Strategy best = record.best;
  const Strategy candidate = record.candidate;
  const bool wins = candidate_cost * kHandicaps[static_cast<size_t>(candidate)] <
                    best_cost * kHandicaps[static_cast<size_t>(best)];
  const bool has_beam = candidate == Strategy::Beam || best == Strategy::Beam;
  const bool is_new = wins || !record.is_decided || (has_beam && record.beam_cost == 0);

  const float ratio = std::max(candidate_cost, 1e-6F) / std::max(best_cost, 1e-6F);
  const float loss = std::max({ratio, 1 / ratio, 1.1F}) - 1;
  const float patience = is_new ? kPatienceWhenNew : kPatience;
  if (has_beam) {
    const auto calls =
        static_cast<float>(std::min<int>(2 * record.burst - record.left, record.burst));
    const float overhead = (record.steady < kSteady ? 1.F : 0.F) + 2 * kTiming / record.nanoseconds;
    const bool beam_wins = (wins ? candidate : best) == Strategy::Beam;
    // Each trial may be spoiled by noise, so native code that keeps winning gets ever fewer trials.
    constexpr float kMostTrust = 16;
    record.trust = beam_wins ? 1 : std::min(2 * record.trust, kMostTrust);
    const int wait = whole_calls(calls * (loss + overhead) * patience * record.trust);
    (beam_wins ? record.calls_to_wait : record.calls_to_beam) = wait;
    record.beam_cost = std::max(candidate == Strategy::Beam ? candidate_cost : best_cost, 1e-6F);
    beam_cost_ = float{record.beam_cost};
    // The verdict on unsized calls must not hold for the long ones that may follow.
    if (beam_wins) size_calls();
  } else {
    record.calls_to_wait =
        std::min(whole_calls(static_cast<float>(record.burst) * loss * patience), kLongestWait);
  }
  record.left = 0;
  record.is_decided = true;
  record.tried_many = record.tried_many || candidate == Strategy::ManyThreads;
  record.tried_device = record.tried_device || candidate == Strategy::Device;
  record.nanoseconds = std::max((wins ? candidate_cost : best_cost) * record.work, 1.F);
  if (wins) record.best = candidate;
  return is_new;
}

}  // namespace pelemay
