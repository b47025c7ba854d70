// Takes a call on blocks from its entry, through its yields, to its answer.
#include "erts/heap.hpp"
#include "runtime/blocks/block_job.hpp"
#include "runtime/call/call.hpp"
#include "runtime/call/calls.hpp"
#include "runtime/call/requests.hpp"

namespace pelemay::nif {
namespace {

using KeptJob = SuspendedCall<std::optional<BlockJob>>;

// What blocks cannot hold, the site's program may.
Term answer(ErlNifEnv* env, SiteHandle& handle, BlockJob& job, Term result) {
  const BailoutReason bailout = job.bailout().reason;
  if (bailout == BailoutReason::OddSource || bailout == BailoutReason::OddElement ||
      bailout == BailoutReason::OddCapture || bailout == BailoutReason::TooWide ||
      bailout == BailoutReason::NoKernel) {
    return enif_make_atom(env, "odd");
  }
  if (bailout != BailoutReason::None)
    return job.attempt().bail_out(env, handle, bailout,
                                  handle.blocks->plan().line_of(job.bailout()));
  if (job.ran_vectors()) handle.vector_calls.increment();
  return job.attempt().report(env, handle, answer_with_result(env, handle, result), job.tally());
}

// The site's term is passed on so that it outlives the job's use of it.
Term yield(ErlNifEnv* env, BlockJob& kept, Term site, Term job, Term cursor, BlockJob::Next next,
           Slice& slice) {
  const Term suspended = enif_make_tuple3(env, site, job, cursor);
  const auto upcall = [&](Term request) {
    return enif_make_tuple3(env, enif_make_atom(env, "ask_for_blocks"), request, suspended);
  };
  if (next == BlockJob::Next::Room || next == BlockJob::Next::Heap) {
    slice.charge(env);
    return upcall(next == BlockJob::Next::Heap
                      ? heap_size_request(env)
                      : heap_reservation_request(env, kept.result_words()));
  }
  enif_consume_timeslice(env, 100);
  if (next == BlockJob::Next::Sleep) return upcall(wait_request(env, kept.task_group()));
  const int flags = next == BlockJob::Next::DirtySlice ? ERL_NIF_DIRTY_JOB_CPU_BOUND : 0;
  const std::array arguments = {suspended, hand_back()};
  return enif_schedule_nif(env, "run_blocks", flags, resume_blocks, arguments.size(),
                           arguments.data());
}

Term enter(ErlNifEnv* env, const Term* argv, bool tries_device) noexcept {
  try {
    SiteHandle* handle = Resource<SiteHandle>::get(env, argv[0]);
    if (handle == nullptr || !handle->blocks || handle->backoff.skips()) return hand_back();
    if (tries_device && handle->forces_device) return Attempt().answer_for_a_device(env, "blocks");

    // Neither a list nor a range. What blocks have learned says nothing about it.
    if (enif_is_atom(env, argv[1]) != 0) return enif_make_atom(env, "odd");

    Term cursor = argv[1];
    Slice slice;
    BlockJob job(env, *handle, argv[1], argv[2]);
    if (job.attempt().leaves_it_to_the_beam())
      return job.attempt().answer_for_the_beam(env, *handle);
    if (job.attempt().leaves_it_to_a_device())
      return job.attempt().answer_for_a_device(env, "blocks");
    if (const BlockJob::Next next = job.advance(env, cursor, slice);
        next != BlockJob::Next::Nothing && job.suspend(slice, next)) {
      const Term kept = KeptJob::make(env, *handle, std::move(job));
      return yield(env, KeptJob::get(env, kept, handle)->value(), argv[0], kept, cursor, next,
                   slice);
    }
    slice.charge(env);
    return answer(env, *handle, job, cursor);
  } catch (...) {
    return hand_back();
  }
}

}  // namespace

bool open_block_calls(ErlNifEnv* env) { return KeptJob::open_type(env, "job"); }

Term run_blocks(ErlNifEnv* env, int, const Term* argv) noexcept { return enter(env, argv, true); }

Term run_blocks_on_cpu(ErlNifEnv* env, int, const Term* argv) noexcept {
  return enter(env, argv, false);
}

Term resume_blocks(ErlNifEnv* env, int, const Term* argv) noexcept {
  try {
    int size = 0;
    const Term* suspended = nullptr;
    if (enif_get_tuple(env, argv[0], &size, &suspended) == 0 || size != 3) return hand_back();
    SiteHandle* handle = Resource<SiteHandle>::get(env, suspended[0]);
    auto* job = KeptJob::get(env, suspended[1], handle);
    if (job == nullptr || !job->has_value()) return hand_back();

    Term cursor = suspended[2];
    Slice slice = (*job)->resume(env, argv[1]);
    const BlockJob::Next next = (*job)->advance(env, cursor, slice);
    if (next != BlockJob::Next::Nothing && (*job)->suspend(slice, next))
      return yield(env, **job, suspended[0], suspended[1], cursor, next, slice);
    const Term answered = answer(env, *handle, **job, cursor);
    job->reset();  // Its buffers should not wait for a garbage collection.
    slice.charge(env);
    return answered;
  } catch (...) {
    return hand_back();
  }
}

}  // namespace pelemay::nif
