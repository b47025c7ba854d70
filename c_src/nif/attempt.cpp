#include "nif/attempt.hpp"

#include "nif/calls.hpp"
#include "nif/convert.hpp"
#include "nif/input_size.hpp"
#include "support/work_thread.hpp"

namespace pelemay::nif {
namespace {

int64_t now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

// Nothing looks for a GPU until a call has been long enough to repay one.
Feedback::Ways ways_of(SiteHandle& handle, bool many) {
  constexpr int64_t kWorthLooking = 500'000;
  return {handle.may_choose_beam, many,
          handle.may_choose_device && handle.feedback.longest() > kWorthLooking &&
              handle.device->has_gpu(),
          handle.shares_rounds};
}

// Its size, way, work and start, and whether its site divides.
std::optional<std::array<int64_t, 5>> read_ticket(ErlNifEnv* env, Term ticket) {
  int count = 0;
  const Term* terms = nullptr;
  std::array<int64_t, 5> fields{};
  if (enif_get_tuple(env, ticket, &count, &terms) == 0 || count != std::ssize(fields))
    return std::nullopt;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!PortableTerms::get_integer(env, terms[i], fields[i]) || fields[i] < 0) return std::nullopt;
  }
  const bool is_valid =
      fields[0] < Feedback::kSizes && fields[1] <= static_cast<int64_t>(Way::Device);
  return is_valid ? std::optional(fields) : std::nullopt;
}

}  // namespace

void Attempt::consult(ErlNifEnv* env, SiteHandle& handle, Term first_input, Term others) {
  size_ = size_class(env, handle, first_input, others);
  choice_ = handle.feedback.choose(size_, ways_of(handle, is_ready_ != nullptr));
  if (choice_.way == Way::ManyThreads) {
    // A compile takes a core, which would lose them their contest.
    const bool waits = choice_.is_rival && compile_thread().is_busy();
    threads_ = is_ready_(handle) && !waits ? load_.claim(handle.threads, handle.cores) : 1;
    if (threads_ == 1) choice_ = handle.feedback.choose(size_, ways_of(handle, false));
  } else if (choice_.timed) {
    load_.claim(1, handle.cores);
  }
  if (choice_.timed || choice_.way == Way::Device) started_ = now();
}

bool Attempt::spread(SiteHandle& handle) {
  const int free = load_.claim(handle.threads, handle.cores);
  if (threads_ > 1 || free == 1 || !may_spread() || !is_ready_(handle)) return false;
  threads_ = free;
  return true;
}

void Attempt::leave() { away_ -= choice_.timed ? now() : 0; }
void Attempt::come_back() { away_ += choice_.timed ? now() : 0; }

// Some time away is the call's own garbage collection. Much more is a queue for the scheduler.
Term Attempt::ticket(ErlNifEnv* env, int64_t work) const {
  const int64_t queued =
      threads_ > 1 || away_ == 0 ? 0 : std::max<int64_t>(2 * away_ - (now() - started_), 0);
  return enif_make_tuple5(env, enif_make_int(env, size_),
                          enif_make_int(env, static_cast<int>(choice_.way)),
                          enif_make_int64(env, work), enif_make_int64(env, started_ + queued),
                          enif_make_int(env, is_ready_ != nullptr ? 1 : 0));
}

Term Attempt::answer_for_the_beam(ErlNifEnv* env) const {
  return choice_.timed ? make_tagged(env, "time_the_beam", ticket(env, 0)) : hand_back();
}

Term Attempt::answer_for_a_device(ErlNifEnv* env, const char* otherwise) const {
  return enif_make_tuple3(env, enif_make_atom(env, "device"), enif_make_atom(env, otherwise),
                          leaves_it_to_a_device() ? ticket(env, 0) : enif_make_atom(env, "nil"));
}

Term Attempt::report_in_full(ErlNifEnv* env, SiteHandle& handle, Term answer,
                             const Tally& tally) const {
  using Phase = Stopwatch::Phase;
  if (tally.threads > 1) handle.parallel_calls.increment();
  if (choice_.timed)
    answer = enif_make_tuple3(env, enif_make_atom(env, "timed"), answer, ticket(env, tally.work));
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

void Attempt::learn(ErlNifEnv* env, SiteHandle& handle, Term ticket) {
  const auto fields = read_ticket(env, ticket);
  if (!fields) return;
  const auto [size, way, work, started, divides] = *fields;
  if (handle.feedback.learn(static_cast<int>(size), {static_cast<Way>(way), now() - started, work},
                            ways_of(handle, divides != 0)))
    handle.save_feedback();
}

void Attempt::bar_device(ErlNifEnv* env, SiteHandle& handle, Term ticket, bool is_on_its_way) {
  if (const auto fields = read_ticket(env, ticket))
    handle.feedback.bar_device(static_cast<int>(fields->front()), is_on_its_way);
}

}  // namespace pelemay::nif
