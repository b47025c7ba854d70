// One call on a device, which can stop after any slice and go on later. As a block job does, it
// leaves its one root, `cursor`, with the caller.
#pragma once

#include "backend/gpu/call/device_results.hpp"
#include "runtime/call/requests.hpp"
#include "runtime/call/stopwatch.hpp"
#include "runtime/call/timeline.hpp"

namespace pelemay::nif {

// Why a call goes to the CPU after all, besides a Refusal.
struct DeviceSetback {
  enum class Tag : uint8_t { NotReady, NoMemory, Fault };
  Tag tag;
  std::string text;
};

class DeviceJob {
 public:
  // One that is `patient` waits for its kernel.
  DeviceJob(SiteHandle& handle, bool patient) : handle_(handle), patient_(patient) {
    stopwatch.start();
  }
  DeviceJob(const DeviceJob&) = delete;
  DeviceJob& operator=(const DeviceJob&) = delete;
  ~DeviceJob();

  enum class Next : uint8_t {
    Nothing,  // the cursor is the result
    Slice,
    Sleep,  // until `awaited` says
  };
  // Throws Refusal or DeviceSetback.
  Next advance(ErlNifEnv* env, Term inputs, Term& cursor, Slice& slice);

  // Whether it has left so much on the device that its caller should collect its garbage.
  [[nodiscard]] bool asks_for_collection() const;

  Awaited awaited;
  Stopwatch stopwatch;
  Timeline timeline;

 private:
  bool must_wait(const std::shared_ptr<Latch>& latch);
  void find_kernel();
  void launch();
  bool has_succeeded();

  SiteHandle& handle_;
  bool patient_;
  std::optional<DeviceInputs> inputs_;
  std::shared_ptr<gpu::DeviceKernel> kernel_;
  std::shared_ptr<gpu::Launches> launches_;
  std::optional<DeviceResults> results_;
};

}  // namespace pelemay::nif
