#include "runtime/feedback.hpp"

#include <algorithm>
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
constexpr float kLeastForBeam = 5'000;
// A launch and its transfers take a good part of this.
constexpr float kLeastForDevice = 200'000;
constexpr int kCallsASample = 16;
constexpr int kCallsBeforeDevice = 4;
constexpr int kLongestWait = 4096;

bool is_open(Way way, Feedback::Ways ways) {
  return std::array{ways.beam, true, ways.many, ways.device}[static_cast<size_t>(way)];
}

bool counts_work(Way way) { return way == Way::OneThread || way == Way::ManyThreads; }

bool near(float a, float b, float factor) { return a < b * factor && b < a * factor; }

// A count would fall into step with calls that take turns.
bool is_drawn() {
  thread_local std::minstd_rand dice;
  return dice() % kCallsASample == 0;
}

}  // namespace

void Feedback::note_work(int64_t work) {
  constexpr int64_t kLeastWork = 20'000;
  if (work >= kLeastWork && longest() == 0) longest_.store(1, std::memory_order_relaxed);
}

Feedback::Choice Feedback::choose(int size, Ways ready) const {
  const Record& record = records_[size];
  const Way best = is_open(record.best, ready) ? Way{record.best} : Way::OneThread;
  if (record.left > 0) {
    const Way way = record.left > record.burst ? record.rival : record.best;
    if (is_open(way, ready)) return {way, true, false, way != record.best};
    return {best, false, !record.tried_many};
  }
  const bool timed = record.nanoseconds == 0 || record.nanoseconds > kLong || is_drawn();
  return {best, timed && best == record.best, !record.tried_many};
}

bool Feedback::learn(int size, Sample sample, Ways possible) {
  Record& record = records_[size];
  const auto nanoseconds = static_cast<float>(std::max<int64_t>(sample.nanoseconds, 1));
  const float work =
      std::max(counts_work(sample.way) ? static_cast<float>(sample.work) : float{record.work}, 1.F);
  if (counts_work(sample.way) && !counts_work(record.best)) record.work = work;
  if (sample.way != Way::Beam && sample.nanoseconds > 2 * longest())
    longest_.store(sample.nanoseconds, std::memory_order_relaxed);

  if (record.left > 0) {
    const Way expected = record.left > record.burst ? record.rival : record.best;
    return sample.way == expected && score(record, nanoseconds / work);
  }
  if (sample.way != record.best) return false;
  watch(record, nanoseconds, work);
  // A GPU is looked for late, and should not wait out the others' contests.
  if (possible.device && !record.tried_device && record.nanoseconds > kLeastForDevice) {
    record.calls_to_wait = std::min<int>(record.calls_to_wait, kCallsBeforeDevice);
    record.rival = Way::ManyThreads;
  }
  if (record.calls_to_wait <= 0) start_contest(record, possible);
  return false;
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

// When the time for the same work has changed twice in a row, so has the data or the machine.
void Feedback::watch(Record& record, float nanoseconds, float work) {
  const bool first = record.nanoseconds == 0;
  const bool same = first || near(nanoseconds / work, record.nanoseconds / record.work, 2);
  record.strange = same ? 0 : record.strange + 1;
  record.steady = near(work, record.work, 1.25F) ? std::min(record.steady + 1, kLongestWait) : 0;
  record.calls_to_wait =
      std::max(record.calls_to_wait - (record.nanoseconds > kLong ? 1 : kCallsASample), 0);
  if (record.strange == 1) return;

  if (!same) record.calls_to_wait = record.calls_to_wait / 8;
  const float weight = first || !same ? 1 : 0.25F;
  record.nanoseconds = std::lerp(float{record.nanoseconds}, nanoseconds, weight);
  record.work = std::lerp(float{record.work}, work, weight);
  record.strange = 0;
}

// The BEAM counts no work, so its calls can be compared only where every call has about the same.
void Feedback::start_contest(Record& record, Ways possible) {
  constexpr int kSteady = 24;
  constexpr float kContest = 1'000'000;
  constexpr float kWaking = 250'000;
  const auto may_win = [&](Way way) {
    if (way == record.best || !is_open(way, possible)) return false;
    if (way == Way::OneThread) return true;
    if (way == Way::ManyThreads)
      return record.nanoseconds > (possible.many_copy_nothing ? kLeastToShare : kLong);
    if (way == Way::Device) return record.nanoseconds > kLeastForDevice && record.steady > 0;
    return record.steady >= kSteady && record.nanoseconds > kLeastForBeam &&
           record.work < 1.5F * record.nanoseconds;
  };
  constexpr int kWays = 4;
  for (int step = 1; step <= kWays; ++step) {
    const auto way = static_cast<Way>((static_cast<int>(Way{record.rival}) + step) % kWays);
    if (!may_win(way)) continue;
    for (Score& score : record.scores) {
      score.total = 0;
      score.worst = 0;
    }
    const float calls = kContest / record.nanoseconds;
    record.burst = calls < 0.02F ? 1 : std::clamp(static_cast<int>(calls), 4, 64);
    record.rival = way;
    record.left = 2 * record.burst;
    record.warming_up =
        way == Way::ManyThreads ? static_cast<int>(kWaking / record.nanoseconds) : 0;
    return;
  }
}

// A burst's worst call does not count: the caller may have been kept waiting.
bool Feedback::score(Record& record, float cost) {
  if (record.warming_up > 0) {
    record.warming_up = record.warming_up - 1;
    return false;
  }
  const int left = record.left;
  const int burst = std::max<int>(record.burst, 1);
  Score& own = record.scores[left > burst ? 0 : 1];
  own.total = own.total + cost;
  own.worst = std::max<float>(own.worst, cost);
  record.left = std::max(left - 1, 0);

  const auto mean = [&](size_t side) {
    const Score& score = record.scores[side];
    return burst == 1 ? float{score.total}
                      : (score.total - score.worst) / static_cast<float>(burst - 1);
  };
  if (left == 1) return end_contest(record, mean(0), mean(1));
  const float lately = record.nanoseconds / record.work;
  // A device's first calls also set up its memory.
  const float better_of_two = own.total - own.worst;
  if (burst > 2 && left == 2 * burst - 1 && better_of_two > 2 * lately &&
      record.rival != Way::Device)
    return end_contest(record, better_of_two, lately);
  const bool plain = left == burst + 1 && mean(0) < 0.7F * lately && record.rival != Way::Beam;
  return plain && end_contest(record, mean(0), lately);
}

// One thread wins a near thing: it takes no other cores, and the BEAM's garbage comes due later.
bool Feedback::end_contest(Record& record, float rivals_cost, float own_cost) {
  constexpr float kHandicap = 1.05F;
  const Way best = record.best;
  const Way rival = record.rival;
  const auto handicap = [&](Way way) { return way == Way::OneThread ? 1 : kHandicap; };
  const bool wins = rivals_cost * handicap(rival) < own_cost * handicap(best);
  const bool is_new = wins || !record.contested;

  const float ratio = std::max(rivals_cost, 1e-6F) / std::max(own_cost, 1e-6F);
  const float loss = std::max({ratio, 1 / ratio, 1.1F}) - 1;
  const float wait = static_cast<float>(record.burst) * loss * (is_new ? 25.F : 100.F);
  record.calls_to_wait = static_cast<int>(std::min<float>(wait, kLongestWait));
  record.left = 0;
  record.contested = true;
  record.tried_many = record.tried_many || rival == Way::ManyThreads;
  record.tried_device = record.tried_device || rival == Way::Device;
  if (wins) {
    record.nanoseconds = std::max(rivals_cost * record.work, 1.F);
    record.best = rival;
  }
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
         << ' ' << float{record.nanoseconds} << ' ' << float{record.work} << '\n';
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
  while (text >> size >> best >> tried_many >> nanoseconds >> work) {
    if (size >= kSizes || best > static_cast<unsigned>(Way::ManyThreads) || nanoseconds < 1 ||
        work < 1)
      return;
    Record& record = records_[size];
    record.best = static_cast<Way>(best);
    record.contested = true;
    record.tried_many = tried_many;
    record.nanoseconds = nanoseconds;
    record.work = work;
    record.calls_to_wait = kWaitAfterLoading;
  }
}

}  // namespace pelemay
