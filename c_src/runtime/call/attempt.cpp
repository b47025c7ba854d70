#include "runtime/call/attempt.hpp"

#include "runtime/call/calls.hpp"
#include "runtime/call/input_size.hpp"
#include "runtime/terms/conversions.hpp"
#include "support/work_thread.hpp"

namespace pelemay::nif {
namespace {

constexpr int64_t kForEver = int64_t{1} << 50;

int64_t now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

// Nothing looks for a GPU until a call has been long enough to repay one.
Feedback::Strategies strategies_of(SiteHandle& handle, bool many) {
  constexpr int64_t kWorthLooking = 500'000;
  return {!handle.forced, many,
          handle.may_choose_device && handle.feedback.longest() > kWorthLooking &&
              handle.device->has_gpu(),
          handle.uses_parallel_for};
}

// Has the site rest, once its calls have lost enough by entering the NIF for nothing.
Term turn_away(ErlNifEnv* env, SiteHandle& handle, Term answer) {
  const bool rests = handle.profitability.turn_away(handle.backoff.active()) &&
                     handle.backoff.wasted(Backoff::Clock::now());
  return rests ? make_tagged(env, "rest", answer) : answer;
}

// A ticket goes through Elixir as a tuple of integers, while its call is being timed.
struct Ticket {
  int64_t size;
  int64_t strategy;
  int64_t work;
  int64_t outlasted;
  int64_t started;
  int64_t running;  // the least time that the call is known to have taken by itself
  int64_t partitions_work;
};
using TicketFields = std::array<int64_t, sizeof(Ticket) / sizeof(int64_t)>;

Term make_ticket(ErlNifEnv* env, const Ticket& ticket) {
  std::array<Term, std::tuple_size_v<TicketFields>> terms{};
  std::ranges::transform(std::bit_cast<TicketFields>(ticket), terms.begin(),
                         [env](int64_t field) { return enif_make_int64(env, field); });
  return enif_make_tuple_from_array(env, terms.data(), terms.size());
}

std::optional<Ticket> read_ticket(ErlNifEnv* env, Term term) {
  int count = 0;
  const Term* terms = nullptr;
  TicketFields fields{};
  if (enif_get_tuple(env, term, &count, &terms) == 0 || count != std::ssize(fields))
    return std::nullopt;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!PortableTerms::get_integer(env, terms[i], fields[i]) || fields[i] < 0) return std::nullopt;
  }
  const auto ticket = std::bit_cast<Ticket>(fields);
  const bool is_valid =
      ticket.size < Feedback::kSizes && ticket.strategy <= static_cast<int64_t>(Strategy::Device);
  return is_valid ? std::optional(ticket) : std::nullopt;
}

}  // namespace

void Attempt::consult(ErlNifEnv* env, SiteHandle& handle, Term first_input, Term others) {
  if (handle.feedback.longest() > 0) size_ = size_class(env, handle, first_input, others);
  choice_ = handle.feedback.choose(size_, strategies_of(handle, is_ready_ != nullptr));
  if (choice_.strategy == Strategy::ManyThreads) {
    // A compile takes a core, which would lose them their trial.
    const bool waits = choice_.is_candidate && compile_thread().is_busy();
    threads_ = is_ready_(handle) && !waits ? load_.claim(handle.threads, handle.cores) : 1;
    if (threads_ == 1) choice_ = handle.feedback.choose(size_, strategies_of(handle, false));
  } else if (choice_.timed && choice_.strategy != Strategy::Beam) {
    load_.claim(1, handle.cores);
  }
  if (choice_.timed || choice_.strategy == Strategy::Device) started_ = now();
}

bool Attempt::spread(SiteHandle& handle) {
  const int free = load_.claim(handle.threads, handle.cores);
  if (threads_ > 1 || free == 1 || !may_spread() || !is_ready_(handle)) return false;
  threads_ = free;
  return true;
}

bool Attempt::has_taken(int64_t nanoseconds) const {
  return choice_.timed && now() - started_ > nanoseconds;
}

BailoutReason Attempt::suspend(const SiteHandle& handle, Slice& slice, Timeline::Suspension why,
                               std::optional<int64_t> work) {
  if (!timeline_.suspend(slice, why)) return BailoutReason::Crowded;
  // Other calls must not count on the core of a long one.
  if (running() >= Slice::kLong) load_.claim(1, handle.cores);
  const bool is_overdue = work && choice_.deadline.has_passed(running().count(), *work, threads_);
  return is_overdue ? BailoutReason::Overdue : BailoutReason::None;
}

Term Attempt::ticket(ErlNifEnv* env, int64_t work) const {
  const bool is_alone = threads_ == 1 && choice_.strategy != Strategy::Device;
  const int64_t own = is_alone ? now() - started_ - timeline_.away().count() : kForEver;
  return make_ticket(env, {size_, static_cast<int64_t>(choice_.strategy), work, 0, started_, own,
                           is_ready_ != nullptr ? 1 : 0});
}

Term Attempt::then_time_the_beam(ErlNifEnv* env, Term answer, int64_t work,
                                 int64_t outlasted) const {
  static const Term kTag = enif_make_atom(env, "time_the_beam");
  return enif_make_tuple3(
      env, kTag, answer,
      make_ticket(env, {size_, static_cast<int64_t>(Strategy::Beam), work, outlasted, now(),
                        Slice::kShort.count(), is_ready_ != nullptr ? 1 : 0}));
}

Term Attempt::answer_for_the_beam(ErlNifEnv* env, SiteHandle& handle) const {
  const Term answer = choice_.is_too_short ? turn_away(env, handle, hand_back()) : hand_back();
  return choice_.timed ? then_time_the_beam(env, answer, 0) : answer;
}

// The BEAM has the call next, so its time costs nothing to learn.
Term Attempt::bail_out(ErlNifEnv* env, SiteHandle& handle, BailoutReason why, int line,
                       bool is_provisional) const {
  // The feedback deals with a call that is overdue, which may yet turn out to be a winner.
  const bool was_costly = running() > Slice::Duration{} && why != BailoutReason::Overdue;
  const Term answer = answer_with_bailout(env, handle, why, line, was_costly);
  if (handle.forced) return answer;
  if (why == BailoutReason::Garbage) return then_time_the_beam(env, answer, 0, kForEver);
  if (why == BailoutReason::Overdue)
    return then_time_the_beam(env, answer, 0, is_provisional ? 0 : running().count());
  if (why != BailoutReason::Compiling) return answer;
  return handle.feedback.wants_beam_time(size_) ? then_time_the_beam(env, answer, 0)
                                                : turn_away(env, handle, answer);
}

Term Attempt::answer_for_a_device(ErlNifEnv* env, const char* otherwise) const {
  return enif_make_tuple3(env, enif_make_atom(env, "device"), enif_make_atom(env, otherwise),
                          leaves_it_to_a_device() ? ticket(env, 0) : enif_make_atom(env, "nil"));
}

Term Attempt::report_in_full(ErlNifEnv* env, SiteHandle& handle, Term answer,
                             const Tally& tally) const {
  using Phase = Stopwatch::Phase;
  if (tally.threads > 1) handle.parallel_calls.increment();
  static const Term kTimed = enif_make_atom(env, "timed");
  const int64_t work = std::max<int64_t>(tally.work, 1);
  if (choice_.timed) answer = enif_make_tuple3(env, kTimed, answer, ticket(env, work));
  if (choice_.is_for_the_count) answer = then_time_the_beam(env, answer, work);
  if (!tally.stopwatch.runs()) return answer;

  tally.stopwatch.enter(Phase::Ended);
  const auto time = [&](Phase phase) {
    return enif_make_int64(env, tally.stopwatch.nanoseconds(phase));
  };
  return enif_make_tuple3(env, enif_make_atom(env, "profiled"), answer,
                          make_map(env, {{"reading", time(Phase::Reading)},
                                         {"kernel", time(Phase::Kernel)},
                                         {"building", time(Phase::Building)},
                                         {"work", enif_make_int64(env, tally.work)},
                                         {"threads", enif_make_int(env, tally.threads)}}));
}

// The VM does not tell how long a call has waited for its turns. Turns are of about one length, so
// the call is taken to have shared its scheduler equally with the processes that wait now.
void Attempt::learn(ErlNifEnv* env, SiteHandle& handle, Term term, int64_t waiting) {
  // The way into the NIF comes before the clock starts, and a site that rests is spared it.
  constexpr int64_t kEntry = 80;
  const int64_t ended = now();
  const auto ticket = read_ticket(env, term);
  if (!ticket) return;
  const auto strategy = static_cast<Strategy>(ticket->strategy);
  const int64_t wall = ended - ticket->started;
  const int64_t share = wall / (1 + waiting / handle.cores);
  const int64_t time =
      std::max(share, std::min(wall, ticket->running)) + (strategy == Strategy::Beam ? 0 : kEntry);
  if (handle.feedback.learn(static_cast<int>(ticket->size),
                            {strategy, time, ticket->work, ticket->outlasted},
                            strategies_of(handle, ticket->partitions_work != 0)))
    handle.save_feedback();
}

void Attempt::bar_device(ErlNifEnv* env, SiteHandle& handle, Term term, bool is_on_its_strategy) {
  if (const auto ticket = read_ticket(env, term))
    handle.feedback.bar_device(static_cast<int>(ticket->size), is_on_its_strategy);
}

}  // namespace pelemay::nif
