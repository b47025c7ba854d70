// Takes a call on a device from its entry, through its pauses, to its answer.
#include "backend/gpu/call/device_call.hpp"
#include "runtime/call/attempt.hpp"
#include "runtime/call/call.hpp"
#include "runtime/call/calls.hpp"
#include "runtime/terms/conversions.hpp"
#include "support/errors.hpp"

namespace pelemay::nif {
namespace {

using KeptJob = SuspendedCall<std::optional<DeviceJob>>;
using Setback = DeviceSetback::Tag;

// The terms that a call passes through each of its pauses.
struct Suspended {
  Term site;
  Term inputs;
  Term ticket;
  Term job;
  Term cursor;
};
using SuspendedTerms = std::array<Term, sizeof(Suspended) / sizeof(Term)>;

Term declined(ErlNifEnv* env) { return enif_make_atom(env, "declined"); }

Term yield(ErlNifEnv* env, const Suspended& suspended, const DeviceJob& job, DeviceJob::Next next) {
  const auto terms = std::bit_cast<SuspendedTerms>(suspended);
  const Term tuple = enif_make_tuple_from_array(env, terms.data(), terms.size());
  if (next == DeviceJob::Next::Sleep) {
    return enif_make_tuple3(env, enif_make_atom(env, "ask_for_device"),
                            wait_request(env, job.awaited), tuple);
  }
  enif_consume_timeslice(env, 100);
  return enif_schedule_nif(env, "run_on_device", 0, resume_on_device, 1, &tuple);
}

Term finished(ErlNifEnv* env, SiteHandle& handle, const Suspended& suspended, DeviceJob& job) {
  handle.device_calls.increment();
  Attempt::learn(env, handle, suspended.ticket);
  const Term answer = Attempt().report(
      env, handle, answer_with_result(env, handle, suspended.cursor), {0, 1, job.stopwatch});
  return job.asks_for_collection() ? make_tagged(env, "collect", answer) : answer;
}

Term go_on(ErlNifEnv* env, Suspended suspended) {
  SiteHandle* const handle = Resource<SiteHandle>::get(env, suspended.site);
  auto* const job = KeptJob::get(env, suspended.job, handle);
  if (job == nullptr || !job->has_value()) return declined(env);

  Slice slice = (*job)->timeline.resume();
  Term answer = declined(env);
  try {
    const DeviceJob::Next next = (*job)->advance(env, suspended.inputs, suspended.cursor, slice);
    const auto why =
        next == DeviceJob::Next::Sleep ? Timeline::Suspension::Upcall : Timeline::Suspension::Yield;
    if (next == DeviceJob::Next::Nothing) {
      answer = finished(env, *handle, suspended, **job);
    } else if ((*job)->timeline.suspend(slice, why)) {
      return yield(env, suspended, **job, next);
    } else {
      handle->note_left_device("too many calls were in the middle of native code");
    }
  } catch (const DeviceSetback& setback) {
    Attempt::bar_device(env, *handle, suspended.ticket, setback.tag == Setback::NotReady);
    if (setback.tag != Setback::NotReady) {
      handle->note_left_device(setback.text);
      answer = make_tagged(env, setback.tag == Setback::Fault ? "fault" : "no_memory",
                           make_text(env, setback.text));
    }
  } catch (const std::exception& refusal) {
    Attempt::bar_device(env, *handle, suspended.ticket, false);
    handle->note_left_device(refusal.what());
  }
  job->reset();  // Its memory should not wait for a garbage collection.
  slice.charge(env);
  return answer;
}

}  // namespace

bool open_device_calls(ErlNifEnv* env) { return KeptJob::open_type(env, "device_job"); }

Term run_on_device(ErlNifEnv* env, int, const Term* argv) noexcept {
  try {
    SiteHandle* const handle = Resource<SiteHandle>::get(env, argv[0]);
    if (handle == nullptr || !handle->device) return declined(env);
    const Term job =
        KeptJob::make(env, *handle, std::in_place, *handle, enif_is_atom(env, argv[2]) != 0);
    return go_on(env, {argv[0], argv[1], argv[2], job, hand_back()});
  } catch (...) {
    return declined(env);
  }
}

Term resume_on_device(ErlNifEnv* env, int, const Term* argv) noexcept {
  try {
    SuspendedTerms terms{};
    int size = 0;
    const Term* fields = nullptr;
    if (enif_get_tuple(env, argv[0], &size, &fields) == 0 || size != std::ssize(terms))
      return declined(env);
    std::copy_n(fields, size, terms.begin());
    return go_on(env, std::bit_cast<Suspended>(terms));
  } catch (...) {
    return declined(env);
  }
}

}  // namespace pelemay::nif
