#include "jit/tuning/feedback.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <sstream>

namespace pelemay {
namespace {

// Handing a task to a worker that is awake, and back, takes a microsecond or two.
constexpr float kLeastToShare = 5'000;
// A device's launch and its transfers take a good part of this time.
constexpr float kLeastForDevice = 200'000;
// If a call takes the BEAM this long, it is worth measuring the inputs of later ones.
constexpr int64_t kWorthSizing = 20'000;
constexpr int kCallsBeforeDevice = 4;

bool is_open(Strategy strategy, Feedback::Strategies strategies) {
  return std::array{strategies.beam, true, strategies.many,
                    strategies.device}[static_cast<size_t>(strategy)];
}

bool counts_work(Strategy strategy) {
  return strategy == Strategy::OneThread || strategy == Strategy::ManyThreads;
}

bool near(float a, float b, float factor) { return a < b * factor && b < a * factor; }

// `is_drawn` is true for one in `calls`, which is a power of two. It draws at random, because a
// counter would fall into step with calls that alternate.
bool is_drawn(int calls) {
  thread_local std::minstd_rand random;
  return (random() & (calls - 1)) == 0;
}

}  // namespace

int Feedback::calls_a_sample(float nanoseconds) {
  if (nanoseconds == 0 || nanoseconds > kLong) return 1;
  return nanoseconds > kShort ? 16 : 128;
}

void Feedback::note_work(int64_t work) {
  if (work >= kWorthSizing) size_calls();
  if (longest_ == kNew) longest_ = 0;
}

void Feedback::size_calls() {
  if (longest_ < kHasLongCalls) longest_ = kHasLongCalls;
}

Feedback::Choice Feedback::choose(int size, Strategies ready) {
  Record& record = records_[size];
  Choice choice = next_strategy(record, ready);
  if (!ready.beam) return choice;

  if (choice.is_candidate && record.best == Strategy::Beam && !may_retry(record))
    return {Strategy::Beam};
  if (choice.strategy == Strategy::Beam && choice.timed) {
    if (!may_time_beam()) {
      choice = {record.best == Strategy::Beam ? Strategy::Beam : Strategy::OneThread, false, false};
    } else if (record.left > 0 && record.steady < kSteady) {
      choice = {.may_spread = false, .is_for_the_count = true};
    }
  }
  if (choice.strategy == Strategy::Beam) {
    choice.is_too_short = record.left == 0 && record.nanoseconds < kShort;
  } else {
    const float cost = record.nanoseconds / std::max<float>(record.work, 1);
    choice.saving = std::max(expected_beam_cost(record) - cost, 0.F);
    choice.deadline = deadline(record);
  }
  return choice;
}

Feedback::Choice Feedback::next_strategy(const Record& record, Strategies ready) {
  const Strategy best = is_open(record.best, ready) ? Strategy{record.best} : Strategy::OneThread;
  if (record.left > 0) {
    const Strategy strategy = record.left > record.burst ? record.candidate : record.best;
    if (is_open(strategy, ready)) return {strategy, true, false, strategy != record.best};
    return {best, false, !record.tried_many};
  }
  const bool timed = record.is_cold || is_drawn(calls_a_sample(record.nanoseconds));
  return {best, timed && best == record.best, !record.tried_many};
}

bool Feedback::wants_beam_time(int size) {
  return records_[size].beam_time == 0 && may_time_beam();
}

// A timed call keeps a frame on its caller's stack, and it may raise or be a loop of tail calls
// that comes here again. So requests that do not end are granted ever more rarely.
bool Feedback::may_time_beam() {
  constexpr uint32_t kFreely = 8;
  const uint32_t requests = beam_requests_ + 1;
  beam_requests_ = requests;
  return requests < kFreely || std::has_single_bit(requests);
}

// Many callers at once must not all try what has lost before. A few more are let through in time,
// since a call that is handed back reports nothing.
bool Feedback::may_retry(Record& record) {
  constexpr uint32_t kAtOnce = 2;
  constexpr uint32_t kLongSilence = 256;
  const uint32_t requests = record.retries + 1;
  record.retries = requests;
  return requests <= kAtOnce || (requests >= kLongSilence && std::has_single_bit(requests));
}

// With nothing measured, a unit of work is taken for the nanosecond that it stands for.
float Feedback::expected_beam_cost(const Record& record) const {
  if (record.beam_cost > 0) return record.beam_cost;
  return beam_cost_ > 0 ? float{beam_cost_} : 1;
}

// Once the BEAM's time for this size is known, a native call may pass it only while it clearly has
// more work than that one had.
Deadline Feedback::deadline(const Record& record) const {
  const float cost = expected_beam_cost(record);
  if (record.beam_cost > 0) return {record.beam_time, 1.5F * cost, record.best == Strategy::Beam};
  if (record.beam_time > 0) return {record.beam_time, 0.5F * cost, true};
  return {0, cost, false};
}

bool Feedback::learn(int size, Sample sample, Strategies possible) {
  Record& record = records_[size];
  const auto nanoseconds = static_cast<float>(std::max<int64_t>(sample.nanoseconds, 1));
  const float work =
      std::max(sample.work > 0 ? static_cast<float>(sample.work) : float{record.work}, 1.F);
  if (sample.strategy == Strategy::Beam) {
    beam_requests_ = 0;
    record.beam_time = nanoseconds;
    if (sample.nanoseconds >= kWorthSizing) size_calls();
    if (sample.outlasted > 0)
      return concede(record, nanoseconds, static_cast<float>(sample.outlasted));
  } else if (longest_ > 0 && sample.nanoseconds > 2 * longest_) {
    longest_ = sample.nanoseconds;
  }
  if (sample.work > 0) {
    record.steady = near(work, record.work, 1.25F) ? std::min(record.steady + 1, kSteady) : 0;
    if (!counts_work(record.best)) record.work = work;
  }

  if (record.left > 0) {
    const Strategy expected = record.left > record.burst ? record.candidate : record.best;
    return sample.strategy == expected && score(record, nanoseconds, work);
  }
  if (sample.strategy != record.best) return false;
  update_averages(record, nanoseconds, work);
  // A GPU is looked for late, and should not wait out the others' trials.
  if (possible.device && !record.tried_device && record.nanoseconds > kLeastForDevice) {
    record.calls_to_wait = std::min<int>(record.calls_to_wait, kCallsBeforeDevice);
    record.candidate = Strategy::ManyThreads;
  }
  if (possible.beam && counts_work(record.best) && is_beam_due(record)) {
    start_trial(record, Strategy::Beam);
  } else if (record.calls_to_wait <= 0 && !record.is_cold) {
    start_native_trial(record, possible);
  }
  return false;
}

// Native code passed its deadline after `outlasted`, and the BEAM then took `nanoseconds` for that
// call. If that is much longer, the deadline was too early, and the next one will be later.
bool Feedback::concede(Record& record, float nanoseconds, float outlasted) {
  constexpr float kConclusive = 0.7F;
  record.retries = 0;
  if (outlasted < kConclusive * nanoseconds) return false;
  const bool is_new = record.best != Strategy::Beam;
  const float loss = std::clamp(outlasted / nanoseconds, 1.F, 8.F);
  record.calls_to_wait = whole_calls(loss * (is_new ? kPatienceWhenNew : kPatience));
  record.left = 0;
  record.is_decided = true;
  record.best = Strategy::Beam;
  record.nanoseconds = nanoseconds;
  record.work = std::max<float>(record.work, 1);
  size_calls();
  return is_new;
}

void Feedback::bar_device(int size, bool is_compiling) {
  Record& record = records_[size];
  record.left = 0;
  record.calls_to_wait = is_compiling ? kCallsBeforeDevice : kLongestWait / 16;
  record.tried_device = !is_compiling;
  if (record.best != Strategy::Device) return;
  record.best = Strategy::OneThread;
  record.tried_many = false;
  record.nanoseconds = 0;
}

// If the cost has changed twice in a row, then so has the data or the machine. The BEAM's calls
// have no count, so a change in their time may only be a change in their work.
void Feedback::update_averages(Record& record, float nanoseconds, float work) {
  const float change = nanoseconds * record.work / (record.nanoseconds * work);
  // A first call meets cold caches and fresh pages, so a faster second call replaces it.
  const bool first = record.nanoseconds == 0 || (record.is_cold && change < 1);
  const bool same = first || near(change, 1, 2);
  record.is_cold = record.nanoseconds == 0;
  record.outliers = same ? 0 : record.outliers + 1;
  for (Racy<int>* wait : {&record.calls_to_beam, &record.calls_to_wait}) {
    if (*wait > 0) *wait = std::max(*wait - calls_a_sample(record.nanoseconds), 0);
  }
  if (record.outliers == 1) return;

  if (!same && record.best != Strategy::Beam) record.calls_to_wait = record.calls_to_wait / 8;
  const float weight = first || !same ? 1 : 0.25F;
  record.nanoseconds = std::lerp(float{record.nanoseconds}, nanoseconds, weight);
  record.work = std::lerp(float{record.work}, work, weight);
  record.outliers = 0;
}

// Every site is timed on the BEAM: at once if its gain is in doubt, and otherwise when its native
// calls have saved enough to pay for that.
bool Feedback::is_beam_due(Record& record) const {
  constexpr float kClearGain = 2.5F;
  constexpr float kClearLoss = 0.75F;
  if (record.is_cold) return false;
  const float gain = expected_beam_cost(record) * record.work / record.nanoseconds;
  if (record.calls_to_beam == kUnscheduled) {
    const float best_seen = std::max(gain, record.beam_time / record.nanoseconds);
    const bool is_in_doubt = record.beam_cost == 0 && best_seen < kClearGain;
    record.calls_to_beam = is_in_doubt ? 0 : whole_calls(kPatience * std::max(gain, 1.F));
  }
  return record.calls_to_beam == 0 || (record.beam_cost > 0 && gain < kClearLoss);
}

void Feedback::start_native_trial(Record& record, Strategies possible) {
  const auto may_win = [&](Strategy strategy) {
    if (strategy == record.best || strategy == Strategy::Beam || !is_open(strategy, possible))
      return false;
    if (strategy == Strategy::OneThread) return true;
    if (strategy == Strategy::ManyThreads)
      return record.nanoseconds > (possible.many_copy_nothing ? kLeastToShare : kLong);
    return record.nanoseconds > kLeastForDevice && record.steady > 0;
  };
  constexpr int kStrategies = 4;
  for (int step = 1; step <= kStrategies; ++step) {
    const auto strategy =
        static_cast<Strategy>((static_cast<int>(Strategy{record.candidate}) + step) % kStrategies);
    if (may_win(strategy)) return start_trial(record, strategy);
  }
}

std::optional<Feedback::Winner> Feedback::winner(int size) const {
  const Record& record = records_[size];
  if (!record.is_decided) return std::nullopt;
  return Winner{record.best, static_cast<int64_t>(std::min<float>(record.nanoseconds, 1e18F))};
}

std::string Feedback::save() const {
  std::ostringstream text;
  text << longest() << '\n';
  for (int size = 0; size < kSizes; ++size) {
    const Record& record = records_[size];
    // The next start may have no device.
    if (!record.is_decided || record.best == Strategy::Device) continue;
    text << size << ' ' << static_cast<int>(Strategy{record.best}) << ' ' << bool{record.tried_many}
         << ' ' << float{record.nanoseconds} << ' ' << float{record.work} << ' '
         << float{record.beam_cost} << '\n';
  }
  return text.str();
}

void Feedback::load(std::string_view saved) {
  constexpr int kWaitAfterLoading = 64;
  std::istringstream text{std::string(saved)};
  int64_t longest = 0;
  if (!(text >> longest) || longest < 0 || longest > INT64_MAX / 2) return;
  longest_ = longest;

  unsigned size = 0;
  unsigned best = 0;
  bool tried_many = false;
  float nanoseconds = 0;
  float work = 0;
  float beam_cost = 0;
  while (text >> size >> best >> tried_many >> nanoseconds >> work >> beam_cost) {
    if (size >= kSizes || best > static_cast<unsigned>(Strategy::ManyThreads) || nanoseconds < 1 ||
        work < 1 || beam_cost < 0)
      return;
    Record& record = records_[size];
    record.best = static_cast<Strategy>(best);
    record.is_decided = true;
    record.tried_many = tried_many;
    record.nanoseconds = nanoseconds;
    record.work = work;
    record.beam_cost = beam_cost;
    record.calls_to_wait = kWaitAfterLoading;
  }
}

}  // namespace pelemay
