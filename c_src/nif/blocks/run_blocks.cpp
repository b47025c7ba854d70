// Takes a call on blocks from its entry, through its yields, to its answer.
#include "nif/blocks/block_job.hpp"
#include "nif/calls.hpp"
#include "nif/resource.hpp"

namespace pelemay::nif {
namespace {

// What blocks cannot hold, the site's program may.
Term answer(ErlNifEnv* env, SiteHandle& handle, Obstacle obstacle, Term result) {
  if (obstacle == Obstacle::OddSource || obstacle == Obstacle::OddElement ||
      obstacle == Obstacle::OddCapture || obstacle == Obstacle::TooWide) {
    return enif_make_atom(env, "odd");
  }
  if (obstacle != Obstacle::None) return answer_with_obstacle(env, handle, obstacle);
  handle.backoff.succeeded();
  return answer_with_result(env, handle, result);
}

Term resume(ErlNifEnv* env, int argc, const Term* argv) noexcept;

// The site's term is passed on so that it outlives the job's use of it.
Term yield(ErlNifEnv* env, Term site, Term job, Term cursor, BlockJob::Next next) {
  const std::array roots = {site, job, cursor};
  enif_consume_timeslice(env, 100);
  const int flags = next == BlockJob::Next::DirtySlice ? ERL_NIF_DIRTY_JOB_CPU_BOUND : 0;
  return enif_schedule_nif(env, "run_blocks", flags, resume, roots.size(), roots.data());
}

Term resume(ErlNifEnv* env, int, const Term* argv) noexcept {
  try {
    SiteHandle* handle = Resource<SiteHandle>::get(env, argv[0]);
    auto* job = Resource<std::optional<BlockJob>>::get(env, argv[1]);
    if (handle == nullptr || job == nullptr || !job->has_value()) return hand_back();

    Term cursor = argv[2];
    Slice slice;
    slice.used();
    const BlockJob::Next next = (*job)->advance(env, cursor, slice);
    if (next != BlockJob::Next::Nothing) return yield(env, argv[0], argv[1], cursor, next);
    const Obstacle obstacle = (*job)->obstacle();
    job->reset();  // Its buffers should not wait for a garbage collection.
    slice.charge(env);
    return answer(env, *handle, obstacle, cursor);
  } catch (...) {
    return hand_back();
  }
}

}  // namespace

bool open_block_calls(ErlNifEnv* env) {
  return Resource<std::optional<BlockJob>>::open_type(env, "job");
}

Term run_blocks(ErlNifEnv* env, int, const Term* argv) noexcept {
  try {
    SiteHandle* handle = Resource<SiteHandle>::get(env, argv[0]);
    if (handle == nullptr || !handle->blocks || handle->backoff.skips()) return hand_back();

    Term cursor = argv[1];
    Slice slice;
    BlockJob job(env, *handle, argv[1], argv[2]);
    if (const BlockJob::Next next = job.advance(env, cursor, slice);
        next != BlockJob::Next::Nothing) {
      auto kept = std::make_unique<std::optional<BlockJob>>(std::move(job));
      return yield(env, argv[0], Resource<std::optional<BlockJob>>::make(env, std::move(kept)),
                   cursor, next);
    }
    slice.charge(env);
    return answer(env, *handle, job.obstacle(), cursor);
  } catch (...) {
    return hand_back();
  }
}

}  // namespace pelemay::nif
