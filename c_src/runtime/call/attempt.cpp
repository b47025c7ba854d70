#include "runtime/call/attempt.hpp"

#include "runtime/terms/conversions.hpp"

namespace pelemay::runtime {
namespace {

constexpr int64_t kForEver = int64_t{1} << 50;
constexpr size_t kTicketFields = sizeof(Ticket) / sizeof(int64_t);

int64_t now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

// Nothing looks for a GPU until a call has been long enough to repay one.
Feedback::Strategies strategies_of(SiteHandle& handle, bool many) {
  constexpr int64_t kWorthLooking = 500'000;
  return {!handle.forced, many,
          handle.may_choose_device && handle.feedback.longest() > kWorthLooking &&
              handle.device->has_gpu(),
          handle.uses_parallel_for};
}

// `turn_away` has the site rest once its calls have lost enough by entering the NIF for nothing.
Term turn_away(ErlNifEnv* env, SiteHandle& handle, Term answer) {
  const bool rests = handle.profitability.turn_away(handle.backoff.active()) &&
                     handle.backoff.wasted(Backoff::Clock::now());
  return rests ? make_tagged(env, "rest", answer) : answer;
}

// With at least this many elements, the BEAM would probably take longer than the compile.
int64_t worth_waiting_from(const SiteHandle& handle) {
  constexpr int64_t kProgramElements = 5'000'000;
  if (!handle.blocks) return kProgramElements;
  return costs::kBlockCompile / std::max<int64_t>(handle.blocks->plan().costs.beam, 1);
}

}  // namespace

Term Ticket::make(ErlNifEnv* env) const {
  auto terms = std::bit_cast<std::array<Term, kTicketFields>>(*this);
  for (Term& each : terms) each = enif_make_int64(env, static_cast<int64_t>(each));
  return enif_make_tuple_from_array(env, terms.data(), terms.size());
}

std::optional<Ticket> Ticket::read(ErlNifEnv* env, Term term) {
  const std::span<const Term> terms = elements_of(env, term);
  std::array<int64_t, kTicketFields> fields{};
  if (terms.size() != fields.size()) return std::nullopt;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!PortableTerms::get_integer(env, terms[i], fields[i]) || fields[i] < 0) return std::nullopt;
  }
  const auto ticket = std::bit_cast<Ticket>(fields);
  const bool is_valid =
      ticket.size < Feedback::kSizes && ticket.strategy <= static_cast<int64_t>(Strategy::Device);
  return is_valid ? std::optional(ticket) : std::nullopt;
}

// The VM does not tell how long a call has waited for its turns. Turns are of about one length, so
// the call is taken to have shared its scheduler equally with the processes that wait now.
void Ticket::finish(SiteHandle& handle, int64_t waiting) const {
  const auto used = static_cast<Strategy>(strategy);
  const int64_t wall = now() - started;
  const int64_t time = std::max(wall / (1 + waiting / handle.cores), std::min(wall, running)) +
                       (used == Strategy::Beam ? 0 : costs::kUntimedEntry);
  if (handle.feedback.learn(static_cast<int>(size), {used, time, work, outlasted},
                            strategies_of(handle, partitions_work != 0)))
    handle.save_feedback();
}

void Attempt::consult(ErlNifEnv* env, Term first_input, Term others) {
  if (handle_.feedback.longest() > 0) size_ = size_class(env, handle_, first_input, others);
  choice_ = handle_.feedback.choose(size_, strategies_of(handle_, is_ready_ != nullptr));
  if (choice_.strategy == Strategy::ManyThreads) {
    // A compile takes a core, which would lose many threads their trial.
    const bool waits = choice_.is_candidate && compile_thread().is_busy();
    threads_ = is_ready_(handle_) && !waits ? load_.claim(handle_.threads, handle_.cores) : 1;
    if (threads_ == 1) choice_ = handle_.feedback.choose(size_, strategies_of(handle_, false));
  } else if (choice_.timed && choice_.strategy != Strategy::Beam) {
    load_.claim(1, handle_.cores);
  }
  if (choice_.timed || choice_.strategy == Strategy::Device) started_ = now();
}

bool Attempt::add_threads() {
  const int free = load_.claim(handle_.threads, handle_.cores);
  if (threads_ > 1 || free == 1 || !may_add_threads() || !is_ready_(handle_)) return false;
  threads_ = free;
  return true;
}

bool Attempt::has_taken(int64_t nanoseconds) const {
  return choice_.timed && now() - started_ > nanoseconds;
}

BailoutReason Attempt::suspend(Slice& slice, Stop stop, std::optional<int64_t> work) {
  if (!timeline_.suspend(slice, stop)) return BailoutReason::Crowded;
  // Other calls must not count on the core of a long one.
  if (running() >= Slice::kLong && runs_on_cpu()) load_.claim(1, handle_.cores);
  const bool is_overdue = work && choice_.deadline.has_passed(running().count(), *work, threads_);
  return is_overdue ? BailoutReason::Overdue : BailoutReason::None;
}

Term Attempt::ticket(ErlNifEnv* env, int64_t work) const {
  const bool is_alone = threads_ == 1 && choice_.strategy != Strategy::Device;
  const int64_t least = is_alone ? now() - started_ - timeline_.away().count() : kForEver;
  return Ticket{
      size_, static_cast<int64_t>(choice_.strategy), work, 0, started_, least, is_ready_ != nullptr}
      .make(env);
}

Term Attempt::then_time_the_beam(ErlNifEnv* env, Term answer, int64_t work,
                                 int64_t outlasted) const {
  static const Term kTag = enif_make_atom(env, "time_the_beam");
  const auto beam = static_cast<int64_t>(Strategy::Beam);
  const Ticket timed{
      size_, beam, work, outlasted, now(), Slice::kShort.count(), is_ready_ != nullptr};
  return enif_make_tuple3(env, kTag, answer, timed.make(env));
}

// A call that goes to a device with no choice of the feedback's has no ticket.
Term Attempt::redirect(ErlNifEnv* env, const char* fallback) const {
  if (choice_.strategy != Strategy::Beam) {
    return enif_make_tuple3(env, enif_make_atom(env, "device"), enif_make_atom(env, fallback),
                            runs_on_cpu() ? enif_make_atom(env, "nil") : ticket(env, 0));
  }
  const Term answer = choice_.is_too_short ? turn_away(env, handle_, hand_back) : hand_back;
  return choice_.timed ? then_time_the_beam(env, answer, 0) : answer;
}

// The BEAM runs the call next, so timing it there costs nothing.
Term Attempt::bail_out(ErlNifEnv* env, BailoutReason why, int line, bool is_provisional) const {
  if (why == BailoutReason::Compiling) {
    const Term wait =
        make_tagged(env, "compiling", enif_make_int64(env, worth_waiting_from(handle_)));
    if (handle_.forced) return wait;
    return handle_.feedback.wants_beam_time(size_) ? then_time_the_beam(env, wait, 0)
                                                   : turn_away(env, handle_, wait);
  }
  handle_.handed_back.increment();
  handle_.last_bailout = why;
  handle_.last_bailout_line = line;
  Term answer = make_tagged(env, "handed_back", enif_make_atom(env, name_of(why)));
  if (handle_.forced) return answer;

  // The feedback deals with a call that is overdue, which may yet turn out to be a winner.
  const bool was_costly = running() > Slice::Duration{} && why != BailoutReason::Overdue;
  if (handle_.backoff.failed(Backoff::Clock::now(), was_costly))
    answer = make_tagged(env, "rest", answer);
  if (why != BailoutReason::Overdue) return answer;
  return then_time_the_beam(env, answer, 0, is_provisional ? 0 : running().count());
}

Term Attempt::with_timings(ErlNifEnv* env, Term answer, int64_t work, int threads) {
  if (threads > 1) handle_.parallel_calls.increment();
  static const Term kTimed = enif_make_atom(env, "timed");
  const int64_t counted = std::max<int64_t>(work, 1);
  if (choice_.timed) answer = enif_make_tuple3(env, kTimed, answer, ticket(env, counted));
  if (choice_.is_for_the_count) answer = then_time_the_beam(env, answer, counted);
  if (!stopwatch.runs()) return answer;

  stopwatch.enter(Phase::Ended);
  const auto time = [&](Phase phase) { return enif_make_int64(env, stopwatch.nanoseconds(phase)); };
  return enif_make_tuple3(env, enif_make_atom(env, "profiled"), answer,
                          make_map(env, {{"reading", time(Phase::Reading)},
                                         {"kernel", time(Phase::Kernel)},
                                         {"building", time(Phase::Building)},
                                         {"work", enif_make_int64(env, work)},
                                         {"threads", enif_make_int(env, threads)}}));
}

}  // namespace pelemay::runtime
