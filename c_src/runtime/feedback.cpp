#include "runtime/feedback.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <sstream>

namespace pelemay {
namespace {

// In nanoseconds. A call that is this long is always timed, and may be worth splitting.
constexpr float kLong = 40'000;
// Handing a piece to a worker that is awake, and back, takes a microsecond or two.
constexpr float kLeastToShare = 5'000;
// Below this, even being turned away by the NIF is a loss, which the ledger deals with.
constexpr float kShort = 5'000;
// A launch and its transfers take a good part of this.
constexpr float kLeastForDevice = 200'000;
// A call that takes the BEAM this long is worth sizing up.
constexpr int64_t kWorthSizing = 20'000;
constexpr int kCallsBeforeDevice = 4;
constexpr int kLongestWait = 4096;
// So many calls in a row with about the same work show that the next will have it too.
constexpr int kSteady = 8;
// A contest is followed by so many calls for each call's time that it lost. A new decision is
// checked sooner.
constexpr float kPatience = 100;
constexpr float kPatienceWhenNew = 25;

bool is_open(Way way, Feedback::Ways ways) {
  return std::array{ways.beam, true, ways.many, ways.device}[static_cast<size_t>(way)];
}

bool counts_work(Way way) { return way == Way::OneThread || way == Way::ManyThreads; }

bool near(float a, float b, float factor) { return a < b * factor && b < a * factor; }

int calls_a_sample(float nanoseconds) {
  if (nanoseconds == 0 || nanoseconds > kLong) return 1;
  return nanoseconds > kShort ? 16 : 128;
}

// A count would fall into step with calls that take turns. `calls` is a power of two.
bool is_drawn(int calls) {
  thread_local std::minstd_rand dice;
  return (dice() & (calls - 1)) == 0;
}

int whole_calls(float calls) { return static_cast<int>(std::min(calls, 1e9F)); }

}  // namespace

void Feedback::note_work(int64_t work) {
  if (work >= kWorthSizing) {
    size_calls();
  } else if (longest_ == kNew) {
    longest_ = 0;
  }
}

void Feedback::size_calls() {
  if (longest_ < kHasLongCalls) longest_ = kHasLongCalls;
}

Feedback::Choice Feedback::choose(int size, Ways ready) {
  Record& record = records_[size];
  Choice choice = next_way(record, ready);
  if (!ready.beam) return choice;

  if (choice.is_rival && record.best == Way::Beam && !may_retry(record)) return {Way::Beam};
  if (choice.way == Way::Beam && choice.timed) {
    if (!may_time_beam()) {
      choice = {record.best == Way::Beam ? Way::Beam : Way::OneThread, false, false};
    } else if (record.left > 0 && record.steady < kSteady) {
      choice = {.may_spread = false, .is_for_the_count = true};
    }
  }
  if (choice.way == Way::Beam) {
    choice.is_too_short = record.left == 0 && record.nanoseconds < kShort;
  } else {
    const float cost = record.nanoseconds / std::max<float>(record.work, 1);
    choice.saving = std::max(expected_beam_cost(record) - cost, 0.F);
    choice.deadline = deadline(record);
  }
  return choice;
}

Feedback::Choice Feedback::next_way(const Record& record, Ways ready) {
  const Way best = is_open(record.best, ready) ? Way{record.best} : Way::OneThread;
  if (record.left > 0) {
    const Way way = record.left > record.burst ? record.rival : record.best;
    if (is_open(way, ready)) return {way, true, false, way != record.best};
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
  if (record.beam_cost > 0) return {record.beam_time, 1.5F * cost, record.best == Way::Beam};
  if (record.beam_time > 0) return {record.beam_time, 0.5F * cost, true};
  return {0, cost, false};
}

bool Feedback::learn(int size, Sample sample, Ways possible) {
  Record& record = records_[size];
  const auto nanoseconds = static_cast<float>(std::max<int64_t>(sample.nanoseconds, 1));
  const float work =
      std::max(sample.work > 0 ? static_cast<float>(sample.work) : float{record.work}, 1.F);
  if (sample.way == Way::Beam) {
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
    const Way expected = record.left > record.burst ? record.rival : record.best;
    return sample.way == expected && score(record, nanoseconds, work);
  }
  if (sample.way != record.best) return false;
  watch(record, nanoseconds, work);
  // A GPU is looked for late, and should not wait out the others' contests.
  if (possible.device && !record.tried_device && record.nanoseconds > kLeastForDevice) {
    record.calls_to_wait = std::min<int>(record.calls_to_wait, kCallsBeforeDevice);
    record.rival = Way::ManyThreads;
  }
  if (possible.beam && counts_work(record.best) && is_beam_due(record)) {
    start_contest(record, Way::Beam);
  } else if (record.calls_to_wait <= 0 && !record.is_cold) {
    start_native_contest(record, possible);
  }
  return false;
}

// Native code gave a call up after `outlasted`, and the BEAM then took `nanoseconds` for it. If
// that is much longer, the deadline was too early, and the next one will be later.
bool Feedback::concede(Record& record, float nanoseconds, float outlasted) {
  constexpr float kConclusive = 0.7F;
  record.retries = 0;
  if (outlasted < kConclusive * nanoseconds) return false;
  const bool is_new = record.best != Way::Beam;
  const float loss = std::clamp(outlasted / nanoseconds, 1.F, 8.F);
  record.calls_to_wait = whole_calls(loss * (is_new ? kPatienceWhenNew : kPatience));
  record.left = 0;
  record.contested = true;
  record.best = Way::Beam;
  record.nanoseconds = nanoseconds;
  record.work = std::max<float>(record.work, 1);
  size_calls();
  return is_new;
}

void Feedback::bar_device(int size, bool is_on_its_way) {
  Record& record = records_[size];
  record.left = 0;
  record.calls_to_wait = is_on_its_way ? kCallsBeforeDevice : kLongestWait / 16;
  record.tried_device = !is_on_its_way;
  if (record.best != Way::Device) return;
  record.best = Way::OneThread;
  record.tried_many = false;
  record.nanoseconds = 0;
}

// When the time for the same work has changed twice in a row, so has the data or the machine. The
// BEAM's calls have no count, so a change in their time may only be a change in their work.
void Feedback::watch(Record& record, float nanoseconds, float work) {
  const float change = nanoseconds * record.work / (record.nanoseconds * work);
  // A first call meets cold caches and fresh pages, so a faster second one takes its place.
  const bool first = record.nanoseconds == 0 || (record.is_cold && change < 1);
  const bool same = first || near(change, 1, 2);
  record.is_cold = record.nanoseconds == 0;
  record.strange = same ? 0 : record.strange + 1;
  for (Racy<int>* wait : {&record.calls_to_beam, &record.calls_to_wait}) {
    if (*wait > 0) *wait = std::max(*wait - calls_a_sample(record.nanoseconds), 0);
  }
  if (record.strange == 1) return;

  if (!same && record.best != Way::Beam) record.calls_to_wait = record.calls_to_wait / 8;
  const float weight = first || !same ? 1 : 0.25F;
  record.nanoseconds = std::lerp(float{record.nanoseconds}, nanoseconds, weight);
  record.work = std::lerp(float{record.work}, work, weight);
  record.strange = 0;
}

// Every site is timed on the BEAM: at once if its gain is in doubt, and else when its native calls
// have saved enough to pay for that.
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

void Feedback::start_native_contest(Record& record, Ways possible) {
  const auto may_win = [&](Way way) {
    if (way == record.best || way == Way::Beam || !is_open(way, possible)) return false;
    if (way == Way::OneThread) return true;
    if (way == Way::ManyThreads)
      return record.nanoseconds > (possible.many_copy_nothing ? kLeastToShare : kLong);
    return record.nanoseconds > kLeastForDevice && record.steady > 0;
  };
  constexpr int kWays = 4;
  for (int step = 1; step <= kWays; ++step) {
    const auto way = static_cast<Way>((static_cast<int>(Way{record.rival}) + step) % kWays);
    if (may_win(way)) return start_contest(record, way);
  }
}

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
  record.burst = calls < 0.02F ? 1 : std::clamp(static_cast<int>(calls), 4, 64);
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
  if (left == 1) return end_contest(record, rivals, record.scores[1].cost(burst > 1));
  const bool is_guessed = record.best == Way::Beam && record.steady < kSteady;
  const float lately = is_guessed ? float{record.beam_cost} : record.nanoseconds / record.work;
  if (left <= burst || lately == 0) return false;

  // A few short calls say little of the BEAM, and a device's first calls also set up its memory.
  const Score& own = record.scores[0];
  const bool has_beam = record.rival == Way::Beam || record.best == Way::Beam;
  const bool is_telling = has_beam ? own.nanoseconds - own.worst_nanoseconds > kLong
                                   : calls == 2 && record.rival != Way::Device;
  const bool is_long_on_beam = record.rival == Way::Beam && record.nanoseconds > kLong;
  const bool is_plain = (is_telling && rivals > 2 * lately) ||
                        (is_long_on_beam && (rivals > 4 * lately || rivals < lately / 2)) ||
                        (calls == burst && rivals < 0.7F * lately && record.best != Way::Beam);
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
    const int wait = whole_calls(calls * (loss + overhead) * patience);
    const bool beam_wins = (wins ? rival : best) == Way::Beam;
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

std::optional<Feedback::Lesson> Feedback::lesson(int size) const {
  const Record& record = records_[size];
  if (!record.contested) return std::nullopt;
  return Lesson{record.best, static_cast<int64_t>(std::min<float>(record.nanoseconds, 1e18F))};
}

std::string Feedback::save() const {
  std::ostringstream text;
  text << longest() << '\n';
  for (int size = 0; size < kSizes; ++size) {
    const Record& record = records_[size];
    // The next start may have no device.
    if (!record.contested || record.best == Way::Device) continue;
    text << size << ' ' << static_cast<int>(Way{record.best}) << ' ' << bool{record.tried_many}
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
    if (size >= kSizes || best > static_cast<unsigned>(Way::ManyThreads) || nanoseconds < 1 ||
        work < 1 || beam_cost < 0)
      return;
    Record& record = records_[size];
    record.best = static_cast<Way>(best);
    record.contested = true;
    record.tried_many = tried_many;
    record.nanoseconds = nanoseconds;
    record.work = work;
    record.beam_cost = beam_cost;
    record.calls_to_wait = kWaitAfterLoading;
  }
}

}  // namespace pelemay
