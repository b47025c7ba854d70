// This is the table of the functions of `Pelemay.Nif`, which documents them, and the smallest of
// those.
#include "backend/gpu/call/device_arrays.hpp"
#include "backend/gpu/call/device_call.hpp"
#include "backend/gpu/driver/devices.hpp"
#include "backend/gpu/launch/device_site.hpp"
#include "compiler/lower/library/library.hpp"
#include "nif/functions.hpp"
#include "runtime/builtins/blas.hpp"
#include "runtime/call/call.hpp"
#include "runtime/call/requests.hpp"

namespace pelemay::nif {
namespace {

Term library_names(ErlNifEnv* env, const Term*) {
  std::vector<Term> names;
  for (const auto& [name, definition] : library()) names.push_back(make_text(env, name));
  return make_list(env, names);
}

Term identify(ErlNifEnv* env, const Term*) { return enif_make_uint64(env, library_identity()); }

Term find_blas(ErlNifEnv* env, const Term*) {
  load_blas();
  return make_flag(env, has_blas());
}

// `sender_of` returns a function that sends `message` to the caller, from any thread but a
// scheduler.
std::function<void()> sender_of(ErlNifEnv* env, Term message) {
  ErlNifPid caller;
  enif_self(env, &caller);
  const std::shared_ptr<ErlNifEnv> home = new_env();
  return [caller, home, copy = enif_make_copy(home.get(), message)] {
    enif_send(nullptr, &caller, home.get(), copy);
  };
}

// The compile thread does wanted work in order, so the message comes after the kernels.
Term notify(ErlNifEnv* env, const Term* argv) {
  const bool all = argv[1] == enif_make_atom(env, "all");
  bool pending = false;
  const SiteHandle& handle = handle_of(env, argv[0]);
  for (Site* site : handle.sites()) pending |= site->has_wanted_kernels(all);
  const bool on_device =
      all && handle.device && static_cast<gpu::DeviceSite&>(*handle.device).has_work();
  const auto after_compiles = [send = sender_of(env, argv[2])] { compile_thread().post(send); };
  if (on_device) gpu::device_thread().post(after_compiles);
  if (pending && !on_device) after_compiles();
  return enif_make_atom(env, pending || on_device ? "later" : "ready");
}

Term wake(ErlNifEnv* env, const Term* argv) {
  const Awaited* const awaited = Resource<Awaited>::get(env, argv[0]);
  const bool is_later = awaited != nullptr && (*awaited)(sender_of(env, argv[1]));
  return enif_make_atom(env, is_later ? "later" : "ready");
}

Term learn(ErlNifEnv* env, const Term* argv) {
  unsigned waiting = 0;
  enif_get_uint(env, argv[2], &waiting);
  if (const auto ticket = Ticket::read(env, argv[1]))
    ticket->finish(handle_of(env, argv[0]), waiting);
  return make_flag(env, true);
}

Term set_timing(ErlNifEnv* env, const Term* argv) {
  return make_flag(env, is_timing.exchange(argv[0] == make_flag(env, true)));
}

template <Term (*Function)(ErlNifEnv*, const Term*)>
Term guarded(ErlNifEnv* env, int, const Term* argv) noexcept {
  try {
    return make_tagged(env, "ok", Function(env, argv));
  } catch (const Refusal& refusal) {
    return make_tagged(env, "refused",
                       make_map(env, {{"line", enif_make_int(env, refusal.line)},
                                      {"reason", make_text(env, refusal.what())},
                                      {"way_out", make_text(env, refusal.way_out)},
                                      {"missing", make_text(env, refusal.missing)}}));
  } catch (const std::exception& error) {
    return make_tagged(env, "error", make_text(env, error.what()));
  }
}

// A call never fails: whatever goes wrong, the original code can still run.
template <auto StartCall, bool kTriesDevice = false>
Term call(ErlNifEnv* env, int, const Term* argv) noexcept try {
  SiteHandle* const handle = Resource<SiteHandle>::get(env, argv[0]);
  return handle != nullptr ? StartCall(env, *handle, argv, kTriesDevice) : hand_back;
} catch (...) {
  return hand_back;
}

int load(ErlNifEnv* env, void**, Term) {
  ok_atom = enif_make_atom(env, "ok");
  hand_back = enif_make_atom(env, "hand_back");
  const bool opened = Resource<SiteHandle>::open_type(env, "site") &&
                      Resource<SuspendedCall>::open_type(env, "call") &&
                      Resource<Awaited>::open_type(env, "awaited") &&
                      Resource<gpu::OnDevice>::open_type(env, "on_device");
  return opened ? 0 : 1;
}

int upgrade(ErlNifEnv* env, void** data, void**, Term info) { return load(env, data, info); }

// The dirty functions wait for the compiler's threads, for a device or for the disk.
ErlNifFunc functions[] = {
    {"start", 1, guarded<start>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"check", 1, guarded<check>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"open_site", 2, guarded<open_site>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"notify", 3, guarded<notify>, 0},
    {"library_names", 0, guarded<library_names>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"build_ahead", 2, guarded<build_ahead>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"list_kernels", 1, guarded<list_kernels>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"find_blas", 0, guarded<find_blas>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"open_device", 1, guarded<gpu::find_device>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"list_devices", 1, guarded<gpu::describe_devices>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"upload", 2, guarded<gpu::upload>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"download", 1, guarded<gpu::download>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"copy_on_device", 1, guarded<gpu::copy_on_device>, ERL_NIF_DIRTY_JOB_IO_BOUND},
    {"identity", 0, guarded<identify>, 0},
    {"describe", 1, guarded<describe>, 0},
    {"wake", 2, guarded<wake>, 0},
    {"learn", 3, guarded<learn>, 0},
    {"set_timing", 1, guarded<set_timing>, 0},
    {"run_blocks", 3, call<start_block_call, true>, 0},
    {"run_program", 2, call<start_program_call, true>, 0},
    {"run_blocks_on_cpu", 3, call<start_block_call>, 0},
    {"run_program_on_cpu", 2, call<start_program_call>, 0},
    {"run_on_device", 3, call<gpu::start_device_call>, 0},
    {"resume", 2, resume, 0},
};

}  // namespace
}  // namespace pelemay::nif

#pragma GCC visibility push(default)
ERL_NIF_INIT(Elixir.Pelemay.Nif, pelemay::nif::functions, pelemay::nif::load, nullptr,
             pelemay::nif::upgrade, nullptr)
#pragma GCC visibility pop
