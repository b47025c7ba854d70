// A call is one native run of a site, on its block kernel, its program or its device. This driver
// takes a call of any of those kinds from its entry, through its suspensions, to its answer.
// `Pelemay.Nif` describes the answers.
#pragma once

#include "runtime/call/attempt.hpp"

namespace pelemay::runtime {

class Call {
 public:
  explicit Call(SiteHandle& site) : handle(site), attempt(site) {}
  Call(Call&&) = default;
  virtual ~Call() = default;

  // `advance` works until the call ends or needs to suspend.
  virtual Stop advance(Activation& now) = 0;
  // `abandon` returns the answer of a call that is not allowed to suspend.
  virtual Term abandon(ErlNifEnv* env, BailoutReason why) = 0;
  // `work_so_far` returns the BEAM's nanoseconds for what the call has done, against which its
  // deadline is judged. A call that returns nothing is never overdue.
  [[nodiscard]] virtual std::optional<int64_t> work_so_far() const { return std::nullopt; }

  SiteHandle& handle;
  Attempt attempt;
};

// A suspended call is a resource. Its term passes through Elixir, so it resumes only in the process
// that made it, and only beside the term that keeps its site alive.
struct SuspendedCall {
  std::unique_ptr<Call> call;  // null once the call has ended
  ErlNifPid caller{};
};

// `conclude` charges the caller for the activation, and abandons a call that may not stop in that
// way. It returns how the activation does stop.
Stop conclude(Call& call, Activation& now, Stop stop);
Term suspend(std::unique_ptr<Call> call, Activation& now, Stop stop);
Term resume(ErlNifEnv* env, int argc, const Term* argv) noexcept;

// `drive` runs the first activation. The call starts on the stack and its `Kind` is final, so a
// call that never suspends needs no allocation and no virtual dispatch.
template <typename Kind>
Term drive(Kind& call, Activation now) {
  const Stop stop = conclude(call, now, call.advance(now));
  if (stop == Stop::Ended) return now.answer;
  return suspend(std::make_unique<Kind>(std::move(call)), now, stop);
}

// These two start a call from the arguments of its NIF, the first of which is the site.
Term start_block_call(ErlNifEnv* env, SiteHandle& handle, const Term* argv, bool tries_device);
Term start_program_call(ErlNifEnv* env, SiteHandle& handle, const Term* argv, bool tries_device);

}  // namespace pelemay::runtime
