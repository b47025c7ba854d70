#include "backend/gpu/call/device_call.hpp"

#include "backend/gpu/call/device_results.hpp"
#include "compiler/refusals.hpp"
#include "runtime/call/call.hpp"
#include "runtime/call/requests.hpp"

namespace pelemay::gpu {
namespace {

using Tag = Failure::Tag;

class DeviceCall final : public Call {
 public:
  DeviceCall(SiteHandle& site, std::optional<Ticket> ticket) : Call(site), ticket_(ticket) {
    attempt.choose_device();
  }
  DeviceCall(DeviceCall&&) = default;
  ~DeviceCall() override {
    if (launches_) launches_->fail({});
  }

  Stop advance(Activation& now) override try { return work(now); } catch (const Failure& failure) {
    return now.end(decline(now.env, failure));
  } catch (const std::exception& refusal) {
    return now.end(decline(now.env, {Tag::Declined, refusal.what()}));
  }

  Term abandon(ErlNifEnv* env, BailoutReason) override {
    site_.note_why_left("too many calls were in the middle of native code");
    return enif_make_atom(env, "declined");
  }

 private:
  Stop work(Activation& now) {
    const auto sleep_until = [&](const std::shared_ptr<Latch>& latch) {
      return now.upcall(wait_request(now.env, latch, &Latch::when_open));
    };
    if (!site_.planned().is_open()) return sleep_until({handle.device, &site_.planned()});
    if (!site_.plan()) refuse_device(site_.why_not());

    if (!kernel_) {
      attempt.stopwatch.enter(Phase::Reading);
      if (!inputs_) inputs_.emplace(handle, *site_.plan());
      if (!inputs_->read(now)) return Stop::Yield;
      attempt.stopwatch.enter(Phase::Kernel);
      find_kernel();
    }
    while (!left_to_build_) {
      // Only a call with no ticket, which the feedback did not send here, waits for a compile.
      if (!kernel_->finished.is_open() && ticket_) throw Failure{Tag::NotReady};
      if (!kernel_->finished.is_open()) return sleep_until({kernel_, &kernel_->finished});
      if (!launches_) launch();
      if (!launches_->ended.is_open()) return sleep_until({launches_, &launches_->ended});
      if (launches_->failure) widen_or_throw(*launches_->failure);
      if (launches_) left_to_build_ = launches_->count;
    }
    attempt.stopwatch.enter(Phase::Building);
    const DeviceResults results{*site_.plan(), *kernel_, *launches_, *inputs_};
    return results.build(now, *left_to_build_) ? now.end(succeed(now)) : Stop::Yield;
  }

  void find_kernel() {
    Device* const device = inputs_->device != nullptr ? inputs_->device : site_.device();
    if (device == nullptr) refuse_device("there is no GPU");
    kernel_ = site_.kernel(*device, inputs_->signature);
    if (!kernel_) refuse_device("the site already had its 32 kernels for other types");
  }

  void launch() {
    if (!kernel_->code)
      throw Failure{kernel_->is_fault ? Tag::Fault : Tag::Declined, kernel_->why_not};
    Workload workload = inputs_->workload();
    workload.kernel = kernel_;
    const size_t left = handle.memory_limit - inputs_->bytes;
    workload.allocate_output = [host = inputs_->host, left](size_t bytes) {
      return bytes <= left ? host->output.emplace(bytes).data() : nullptr;
    };
    launches_ = Launches::start(std::move(workload));
  }

  // After an overflow of narrow integers, the call starts again on a kernel with wider ones.
  void widen_or_throw(Failure failure) {
    if (failure.tag == Tag::NoMemory) failure.text = "it ran out of memory";
    if (failure.tag != Tag::TooWide ||
        std::exchange(inputs_->signature.width, Width::Word) == Width::Word)
      throw std::move(failure);
    launches_.reset();
    find_kernel();
  }

  // The VM does not know how much device memory the caller's garbage holds.
  Term succeed(const Activation& now) {
    handle.device_calls.increment();
    if (ticket_) ticket_->finish(handle, 0);
    const Term answer = attempt.succeed(now.env, now.root, 0, 1, false);
    const bool is_due = launches_->result.buffer && kernel_->device->memory.is_due_for_collection();
    return is_due ? make_tagged(now.env, "collect", answer) : answer;
  }

  Term decline(ErlNifEnv* env, const Failure& why) {
    if (ticket_) handle.feedback.bar_device(ticket_->size, why.tag == Tag::NotReady);
    if (why.tag != Tag::NotReady) site_.note_why_left(why.text);
    if (why.tag != Tag::Fault && why.tag != Tag::NoMemory) return enif_make_atom(env, "declined");
    return make_tagged(env, why.tag == Tag::Fault ? "fault" : "no_memory",
                       make_text(env, why.text));
  }

  DeviceSite& site_ = static_cast<DeviceSite&>(*handle.device);
  std::optional<Ticket> ticket_;
  std::optional<DeviceInputs> inputs_;
  std::shared_ptr<DeviceKernel> kernel_;
  std::shared_ptr<Launches> launches_;
  std::optional<int64_t> left_to_build_;  // in elements, once the launches have succeeded
};

}  // namespace

Term start_device_call(ErlNifEnv* env, SiteHandle& handle, const Term* argv, bool) {
  if (!handle.device) return enif_make_atom(env, "declined");
  DeviceCall call(handle, Ticket::read(env, argv[2]));
  const Slice timed(Slice::Clock::now(), Slice::kShort);
  return drive(call, {env, argv[0], argv[1], hand_back, 0, 0, timed});
}

}  // namespace pelemay::gpu
