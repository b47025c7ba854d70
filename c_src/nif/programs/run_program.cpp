// Takes a program's call from its entry, through its pauses, to its answer.
#include "nif/calls.hpp"
#include "nif/convert.hpp"
#include "nif/resource.hpp"

namespace pelemay::nif {
namespace {

using Stop = Machine::Stop;

struct Run {
  Machine::Lease machine;
  Width width = Width::Word;
  bool general = false;
};

// The terms that a call was given, and passes through each of its pauses.
struct Call {
  Term site;
  Term inputs;
  Term run = 0;  // its resource, once it has paused
};

// A call that was done natively but would have been faster on the BEAM counts against its site.
Term finished(ErlNifEnv* env, SiteHandle& handle, const Machine& machine) {
  const Term answer = answer_with_result(env, handle, machine.result);
  if (machine.saved() > 0) handle.backoff.succeeded();
  const bool overdrawn =
      !handle.forced && handle.ledger.overdrawn(machine.saved(), handle.backoff.active());
  return overdrawn && handle.backoff.wasted(Backoff::Clock::now())
             ? make_tagged(env, "rest", answer)
             : answer;
}

Term begin(ErlNifEnv* env, SiteHandle& handle, Call call, Run& run, Slice& slice);

Term go_on(ErlNifEnv* env, SiteHandle& handle, Call call, Run& run, Stop stop, Slice& slice) {
  const Machine& machine = *run.machine;
  if (stop == Stop::Ended) {
    slice.estimate(Slice::Duration(machine.spent() / 2));
    slice.charge(env);
    const bool widens = machine.status == PELEMAY_TOO_WIDE && run.width == Width::Word;
    if (run.general && (widens || machine.status == PELEMAY_DONE))
      handle.program->learn(machine.paths_taken, run.width);
    if (widens || machine.status == PELEMAY_SURPRISED) {
      run.general = !widens;
      if (widens) run.width = Width::Double;
      if (!widens) handle.surprises.increment();
      return begin(env, handle, call, run, slice);
    }
    // Its memory should not wait for a garbage collection.
    const Machine::Lease done = std::move(run.machine);
    if (machine.status == PELEMAY_DONE) return finished(env, handle, machine);
    return answer_with_obstacle(
        env, handle, machine.status == PELEMAY_TOO_WIDE ? Obstacle::TooWide : machine.obstacle);
  }

  if (call.run == 0) call.run = Resource<Run>::make(env, std::make_unique<Run>(std::move(run)));
  const Term paused = enif_make_tuple4(env, call.site, call.inputs, call.run, machine.result);
  if (stop == Stop::Asked) {
    slice.charge(env);
    return enif_make_tuple3(env, enif_make_atom(env, "ask"), machine.question, paused);
  }
  const std::array arguments = {paused, hand_back()};
  enif_consume_timeslice(env, 100);
  const int flags = stop == Stop::PausedLong ? ERL_NIF_DIRTY_JOB_CPU_BOUND : 0;
  return enif_schedule_nif(env, "run_program", flags, resume_program, arguments.size(),
                           arguments.data());
}

Term begin(ErlNifEnv* env, SiteHandle& handle, Call call, Run& run, Slice& slice) {
  const Variant* variant = run.general ? nullptr : handle.program->fitted(run.width);
  run.general = variant == nullptr;
  if (run.general) variant = handle.program->general(run.width);
  if (!variant->settled() || !variant->found.kernel) {
    run.machine.reset();
    // Blocks have given this call up already, so only a forced one waits.
    const Obstacle meanwhile =
        handle.blocks && !handle.forced ? Obstacle::OddElement : Obstacle::Compiling;
    return answer_with_obstacle(env, handle, variant->settled() ? Obstacle::NoKernel : meanwhile);
  }

  // The program reads these before its first pause.
  std::array<Term, kMaxCaptures + 1> inputs;
  Term rest = call.inputs;
  for (size_t i = 0; i <= handle.captures; ++i) {
    if (!PortableTerms::split(env, rest, inputs[i], rest)) return hand_back();
  }
  run.machine.reset();
  run.machine = Machine::lease();
  run.machine->budget.limit = handle.memory_limit;
  if (run.general) run.machine->paths_taken.assign(handle.program->instructions(), 0);
  const auto program = reinterpret_cast<PelemayProgram>(variant->found.kernel->entry);
  const Stop stop =
      run.machine->start(env, program, handle.terms, inputs, handle.atoms.data(), slice);
  return go_on(env, handle, call, run, stop, slice);
}

}  // namespace

bool open_program_calls(ErlNifEnv* env) { return Resource<Run>::open_type(env, "run"); }

Term run_program(ErlNifEnv* env, int, const Term* argv) noexcept {
  try {
    SiteHandle* handle = Resource<SiteHandle>::get(env, argv[0]);
    // A site with blocks has let this call through already.
    if (handle == nullptr || (!handle->blocks && handle->backoff.skips())) return hand_back();
    Run run;
    Slice slice;
    return begin(env, *handle, {argv[0], argv[1]}, run, slice);
  } catch (...) {
    return hand_back();
  }
}

Term resume_program(ErlNifEnv* env, int, const Term* argv) noexcept {
  try {
    int size = 0;
    const Term* paused = nullptr;
    if (enif_get_tuple(env, argv[0], &size, &paused) == 0 || size != 4) return hand_back();
    SiteHandle* handle = Resource<SiteHandle>::get(env, paused[0]);
    Run* run = Resource<Run>::get(env, paused[2]);
    if (handle == nullptr || run == nullptr || !run->machine) return hand_back();

    Slice slice;
    slice.used();
    const Stop stop = run->machine->resume(env, paused[3], argv[1], slice);
    return go_on(env, *handle, {paused[0], paused[1], paused[2]}, *run, stop, slice);
  } catch (...) {
    return hand_back();
  }
}

}  // namespace pelemay::nif
