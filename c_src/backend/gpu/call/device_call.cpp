#include "backend/gpu/call/device_call.hpp"
#include "compiler/refusals.hpp"

namespace pelemay::nif {

using Outcome = gpu::Launches::Outcome;
using Phase = Stopwatch::Phase;
using Setback = DeviceSetback::Tag;

DeviceJob::~DeviceJob() {
  if (launches_) launches_->cancel();
}

DeviceJob::Next DeviceJob::advance(ErlNifEnv* env, Term inputs, Term& cursor, Slice& slice) {
  gpu::DeviceSite& site = *handle_.device;
  if (must_wait({handle_.device, &site.planned()})) return Next::Sleep;
  if (!site.plan()) refuse_device(site.why_not());

  if (!kernel_) {
    stopwatch.enter(Phase::Reading);
    if (!inputs_) inputs_.emplace(handle_, *site.plan());
    if (!inputs_->read(env, inputs, cursor, slice)) return Next::Slice;
    stopwatch.enter(Phase::Kernel);
    find_kernel();
  }
  while (!results_) {
    if (!kernel_->finished.is_open() && !patient_) throw DeviceSetback{Setback::NotReady};
    if (must_wait({kernel_, &kernel_->finished})) return Next::Sleep;
    if (!launches_) launch();
    if (must_wait({launches_, &launches_->ended})) return Next::Sleep;
    if (has_succeeded()) results_.emplace(*site.plan(), *kernel_, *launches_, *inputs_);
  }
  stopwatch.enter(Phase::Building);
  return results_->build(env, inputs, cursor, slice) ? Next::Nothing : Next::Slice;
}

bool DeviceJob::must_wait(const std::shared_ptr<Latch>& latch) {
  if (latch->is_open()) return false;
  awaited = [weak = std::weak_ptr(latch)](std::function<void()> wake) {
    const auto own = weak.lock();
    return own && own->when_open(std::move(wake));
  };
  return true;
}

void DeviceJob::find_kernel() {
  gpu::Device* const device =
      inputs_->device != nullptr ? inputs_->device : handle_.device->device();
  if (device == nullptr) refuse_device("there is no GPU");
  kernel_ = handle_.device->kernel(*device, inputs_->signature);
  if (!kernel_) refuse_device("the site already had its 32 kernels for other types");
}

void DeviceJob::launch() {
  if (kernel_->is_fault) throw DeviceSetback{Setback::Fault, kernel_->why_not};
  if (!kernel_->code) refuse_device(kernel_->why_not);
  gpu::DeviceCall call = inputs_->call();
  call.kernel = kernel_;
  call.make_room = [host = inputs_->host,
                    left = handle_.memory_limit - inputs_->bytes](size_t bytes) {
    return bytes <= left ? host->output.emplace(bytes).data() : nullptr;
  };
  launches_ = gpu::Launches::start(std::move(call));
}

// If it gives false, the call starts again on a kernel with wider integers.
bool DeviceJob::has_succeeded() {
  switch (launches_->outcome) {
    case Outcome::Done: return true;
    case Outcome::NoMemory: throw DeviceSetback{Setback::NoMemory, "it ran out of memory"};
    case Outcome::Fault: throw DeviceSetback{Setback::Fault, launches_->fault};
    case Outcome::TooLong:
      refuse_device("an element took too long for a launch, which cannot be stopped");
    case Outcome::TooLarge:
      refuse_device("its result, or the source of its inner loop, is too large");
    case Outcome::TooWide: break;
    default:
      refuse_device(
          "the code raises on an element, only the VM knows its exact result, or its rows differ "
          "in length");
  }
  if (std::exchange(inputs_->signature.width, Width::Word) == Width::Word)
    refuse_device("an integer had more than 64 bits");
  launches_.reset();
  find_kernel();
  return false;
}

bool DeviceJob::asks_for_collection() const {
  return launches_->result.buffer && kernel_->device->memory.is_due_for_collection();
}

}  // namespace pelemay::nif
