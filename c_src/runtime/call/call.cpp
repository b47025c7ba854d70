#include "runtime/call/call.hpp"

#include "runtime/terms/resource.hpp"

namespace pelemay::runtime {
namespace {

Term leave_suspended(Term resource, const Activation& now, Stop stop) {
  const Term suspended = enif_make_tuple4(now.env, now.site, resource, now.inputs, now.root);
  if (stop == Stop::Upcall)
    return enif_make_tuple3(now.env, enif_make_atom(now.env, "upcall"), now.answer, suspended);
  enif_consume_timeslice(now.env, 100);
  const std::array arguments = {suspended, hand_back};
  return enif_schedule_nif(now.env, "resume", 0, resume, arguments.size(), arguments.data());
}

}  // namespace

Stop conclude(Call& call, Activation& now, Stop stop) {
  if (stop != Stop::Ended) {
    const BailoutReason why = call.attempt.suspend(now.slice, stop, call.work_so_far());
    if (why != BailoutReason::None) stop = now.end(call.abandon(now.env, why));
  }
  if (stop == Stop::Ended || stop == Stop::Upcall) now.slice.charge(now.env);
  return stop;
}

Term suspend(std::unique_ptr<Call> call, Activation& now, Stop stop) {
  auto kept = std::make_unique<SuspendedCall>();
  kept->call = std::move(call);
  enif_self(now.env, &kept->caller);
  return leave_suspended(Resource<SuspendedCall>::make(now.env, std::move(kept)), now, stop);
}

// After an upgrade the resource has another library's type, so such a call is handed back.
Term resume(ErlNifEnv* env, int, const Term* argv) noexcept try {
  const std::span<const Term> terms = elements_of(env, argv[0]);
  SuspendedCall* kept = terms.size() == 4 ? Resource<SuspendedCall>::get(env, terms[1]) : nullptr;
  ErlNifPid self;
  if (kept == nullptr || enif_compare_pids(&kept->caller, enif_self(env, &self)) != 0 ||
      !kept->call || &kept->call->handle != Resource<SiteHandle>::get(env, terms[0]))
    return hand_back;

  Call& call = *kept->call;
  Activation now{env, terms[0], terms[2], terms[3], argv[1], 0, call.attempt.resume()};
  const Stop stop = conclude(call, now, call.advance(now));
  if (stop != Stop::Ended) return leave_suspended(terms[1], now, stop);
  // The call's memory and its claim on a core should not wait for a garbage collection.
  kept->call.reset();
  return now.answer;
} catch (...) {
  return hand_back;
}

}  // namespace pelemay::runtime
