// A device site has a site's plan and kernels for a device. A call on a device takes microseconds,
// so this may use locks.
#pragma once

#include <map>

#include "backend/gpu/driver/device.hpp"
#include "backend/gpu/specialise/device_kernel.hpp"
#include "jit/kernel_store.hpp"
#include "runtime/call/devices.hpp"
#include "support/latch.hpp"

namespace pelemay::gpu {

struct DeviceKernel {
  Device* device = nullptr;
  DeviceSignature signature;
  Latch finished;

  // The rest is written before `finished` opens. With no code, the device cannot run the site for
  // these types.
  Handle code;
  DeviceOutput output;
  int64_t instructions = 0;
  std::string why_not;
  bool is_fault = false;
  Provenance provenance = Provenance::Compiler;
  std::chrono::microseconds took{};
};

class DeviceSite final : public runtime::SiteDevice,
                         public std::enable_shared_from_this<DeviceSite> {
 public:
  struct Settings {
    SiteCode code;
    VmFacts vm;
    size_t memory_limit = 0;
    CompileUnit unit;  // for its folders, its name and its listener
  };

  explicit DeviceSite(Settings settings) : settings_(std::move(settings)) {}

  // `use` is for a back end that is forced, and must run on the device thread.
  void use(Api api);
  bool has_gpu() override;
  // `planned` starts on the plan, which data that is on a device already may need before `has_gpu`
  // does.
  Latch& planned();

  // These two may be read once the site is planned. With no plan, `why_not` says why.
  [[nodiscard]] const std::optional<DevicePlan>& plan() const { return plan_; }
  [[nodiscard]] const std::string& why_not() const { return why_not_; }
  [[nodiscard]] bool is_planned() const { return planned_.is_open(); }
  [[nodiscard]] Device* device() const { return device_; }

  // `kernel` starts on a kernel that is new. It returns null once the site has too many others.
  std::shared_ptr<DeviceKernel> kernel(Device& device, const DeviceSignature& signature);
  std::vector<std::shared_ptr<DeviceKernel>> kernels();
  // `has_work` returns whether the device thread may be busy with this site.
  [[nodiscard]] bool has_work() const { return wants_gpu_ || is_planned(); }

  // The note says why the last call that was meant for the device went to the CPU.
  void note_why_left(const std::string& why) {
    const std::lock_guard lock(changing_);
    why_left_ = why;
  }
  std::string why_left() {
    const std::lock_guard lock(changing_);
    return why_left_;
  }

 private:
  void make_plan();
  void finish(DeviceKernel& kernel);
  void compile(DeviceKernel& kernel, std::string* dump);

  Settings settings_;
  std::atomic<bool> wants_plan_ = false;
  std::atomic<bool> wants_gpu_ = false;
  Latch planned_;
  std::optional<DevicePlan> plan_;
  std::string why_not_;
  std::atomic<Device*> device_ = nullptr;

  std::mutex changing_;
  std::string why_left_;
  std::map<std::pair<Device*, std::string>, std::shared_ptr<DeviceKernel>> kernels_;
};

}  // namespace pelemay::gpu
