// Takes a call from its entry, through its yields, to its answer and its place in the counters.
#include "nif/run.hpp"

#include "nif/convert.hpp"
#include "nif/job.hpp"
#include "nif/resource.hpp"

namespace pelemay::nif {
namespace {

Term hand_back = 0;

// From this many elements the BEAM would probably take longer than the compile.
int64_t worth_waiting_from(const Plan& plan) {
  constexpr int64_t kCompileNanoseconds = 50'000'000;
  return kCompileNanoseconds / std::max<int64_t>(plan.costs.beam, 1);
}

Term answer(ErlNifEnv* env, SiteHandle& handle, Obstacle obstacle, Term result) {
  if (obstacle == Obstacle::None) {
    handle.native_calls.increment();
    handle.backoff.succeeded();
    return result;
  }
  if (obstacle == Obstacle::Compiling) {
    const int64_t elements = worth_waiting_from(handle.site->plan());
    return make_tagged(env, "compiling", enif_make_int64(env, elements));
  }
  handle.handed_back.increment();
  handle.last_obstacle = obstacle;
  const bool rests = !handle.forced && handle.backoff.failed(Backoff::Clock::now());
  return rests ? enif_make_atom(env, "rest") : hand_back;
}

Term resume(ErlNifEnv* env, int argc, const Term* argv) noexcept;

// The site's term is passed on so that it outlives the job's use of it.
Term yield(ErlNifEnv* env, Term site, Term job, Term cursor, Job::Next next) {
  const std::array roots = {site, job, cursor};
  enif_consume_timeslice(env, 100);
  const int flags = next == Job::Next::DirtySlice ? ERL_NIF_DIRTY_JOB_CPU_BOUND : 0;
  return enif_schedule_nif(env, "run", flags, resume, roots.size(), roots.data());
}

Term resume(ErlNifEnv* env, int, const Term* argv) noexcept {
  try {
    SiteHandle* handle = Resource<SiteHandle>::get(env, argv[0]);
    auto* job = Resource<std::optional<Job>>::get(env, argv[1]);
    if (handle == nullptr || job == nullptr || !job->has_value()) return hand_back;

    Term cursor = argv[2];
    Slice slice;
    slice.used();
    const Job::Next next = (*job)->advance(env, cursor, slice);
    if (next != Job::Next::Nothing) return yield(env, argv[0], argv[1], cursor, next);
    const Obstacle obstacle = (*job)->obstacle();
    job->reset();  // Its buffers should not wait for a garbage collection.
    slice.charge(env);
    return answer(env, *handle, obstacle, cursor);
  } catch (...) {
    return hand_back;
  }
}

}  // namespace

bool open_run(ErlNifEnv* env) {
  hand_back = enif_make_atom(env, "pelemay_hand_back");
  return Resource<std::optional<Job>>::open_type(env, "job");
}

Term run(ErlNifEnv* env, int, const Term* argv) noexcept {
  try {
    SiteHandle* handle = Resource<SiteHandle>::get(env, argv[0]);
    if (handle == nullptr || handle->backoff.skips()) return hand_back;

    Term cursor = argv[1];
    Slice slice;
    Job job(env, *handle, argv[1], argv[2]);
    if (const Job::Next next = job.advance(env, cursor, slice); next != Job::Next::Nothing) {
      auto kept = std::make_unique<std::optional<Job>>(std::move(job));
      return yield(env, argv[0], Resource<std::optional<Job>>::make(env, std::move(kept)), cursor,
                   next);
    }
    slice.charge(env);
    return answer(env, *handle, job.obstacle(), cursor);
  } catch (...) {
    return hand_back;
  }
}

}  // namespace pelemay::nif
