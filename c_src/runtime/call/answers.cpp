#include "runtime/call/calls.hpp"
#include "runtime/terms/conversions.hpp"

namespace pelemay::nif {
namespace {

Term ok_atom = 0;
Term hand_back_atom = 0;

// From this many elements the BEAM would probably take longer than the compile.
int64_t worth_waiting_from(const SiteHandle& handle) {
  constexpr int64_t kBlockCompile = 50'000'000;
  constexpr int64_t kProgramElements = 5'000'000;
  return handle.blocks ? kBlockCompile / std::max<int64_t>(handle.blocks->plan().costs.beam, 1)
                       : kProgramElements;
}

}  // namespace

void make_answer_atoms(ErlNifEnv* env) {
  ok_atom = enif_make_atom(env, "ok");
  hand_back_atom = enif_make_atom(env, "hand_back");
}

Term hand_back() { return hand_back_atom; }

Term answer_with_result(ErlNifEnv* env, SiteHandle& handle, Term result) {
  handle.native_calls.increment();
  return enif_make_tuple2(env, ok_atom, result);
}

Term answer_with_bailout(ErlNifEnv* env, SiteHandle& handle, BailoutReason bailout, int line,
                         bool was_costly) {
  if (bailout == BailoutReason::Compiling) {
    return make_tagged(env, "compiling", enif_make_int64(env, worth_waiting_from(handle)));
  }
  handle.handed_back.increment();
  handle.last_bailout = bailout;
  handle.last_bailout_line = line;
  const bool rests = !handle.forced && handle.backoff.failed(Backoff::Clock::now(), was_costly);
  const Term answer = make_tagged(env, "handed_back", enif_make_atom(env, name_of(bailout)));
  return rests ? make_tagged(env, "rest", answer) : answer;
}

}  // namespace pelemay::nif
