#include "backend/gpu/launch/device_site.hpp"

#include "backend/gpu/driver/devices.hpp"
#include "backend/gpu/emit/emit_source.hpp"
#include "support/errors.hpp"
#include "support/hash.hpp"

namespace pelemay::gpu {

void DeviceSite::use(Api api) {
  device_ = &open_device(api, settings_.memory_limit);
  make_plan();
}

bool DeviceSite::has_gpu() {
  if (!wants_gpu_ && !wants_gpu_.exchange(true)) {
    device_thread().post([site = shared_from_this()] {
      Device* const gpu = open_gpu(site->settings_.memory_limit);
      if (gpu != nullptr) site->make_plan();
      if (site->plan_) site->device_ = gpu;
    });
  }
  return device_ != nullptr;
}

Latch& DeviceSite::planned() {
  if (!is_planned() && !wants_plan_.exchange(true))
    device_thread().post([site = shared_from_this()] { site->make_plan(); });
  return planned_;
}

void DeviceSite::make_plan() {
  if (is_planned()) return;
  try {
    plan_ = plan_for_device(settings_.code);
  } catch (const std::exception& refusal) {
    why_not_ = refusal.what();
  }
  planned_.open();
}

std::shared_ptr<DeviceKernel> DeviceSite::kernel(Device& device, const DeviceSignature& signature) {
  constexpr size_t kMostKernels = 32;
  const std::pair key(&device, encode(signature));
  const std::lock_guard lock(changing_);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  if (kernels_.size() == kMostKernels) return nullptr;

  // The kernel's last owner may be a scheduler, which must not call the driver.
  const std::shared_ptr<DeviceKernel> kernel(
      new DeviceKernel{&device, signature},
      [](DeviceKernel* unused) { device_thread().post([unused] { delete unused; }); });
  device_thread().post([site = shared_from_this(), kernel] { site->finish(*kernel); });
  return kernels_[key] = kernel;
}

std::vector<std::shared_ptr<DeviceKernel>> DeviceSite::kernels() {
  const std::lock_guard lock(changing_);
  std::vector<std::shared_ptr<DeviceKernel>> all;
  for (const auto& [key, kernel] : kernels_) all.push_back(kernel);
  return all;
}

void DeviceSite::finish(DeviceKernel& kernel) {
  const CompileUnit& unit = settings_.unit;
  const auto start = std::chrono::steady_clock::now();
  std::string dump;
  try {
    compile(kernel, unit.dump_folder.empty() ? nullptr : &dump);
  } catch (const std::exception& error) {
    kernel.why_not = error.what();
    kernel.is_fault = dynamic_cast<const Refusal*>(&error) == nullptr;
  }
  kernel.took = duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now() - start);
  if (!dump.empty()) write_dump(unit, "device-" + encode(kernel.signature), dump);
  if (kernel.code && unit.on_kernel) unit.on_kernel({kernel.provenance, kernel.took});
  kernel.finished.open();
}

// The source and the device decide the binary, so they are its key.
void DeviceSite::compile(DeviceKernel& kernel, std::string* dump) {
  const DevicePlan& plan = plan_.value();
  if (dump != nullptr) *dump = "; after lowering\n" + print(plan.kernel) + "\n";
  const DeviceKernelCode typed = specialise(plan, kernel.signature, settings_.vm, dump);
  const std::string source = emit_source(plan, kernel.signature, typed);
  if (dump != nullptr) *dump += "; source\n" + source;
  kernel.output = typed.output;
  kernel.instructions = static_cast<int64_t>(count_instructions(typed.code.root));

  Driver& driver = kernel.device->driver;
  DiskCache disk(settings_.unit.cache_folder);
  const std::string key = hash_hex(driver.info.identity + "\n" + source);
  const auto stored = disk.read(key, "device");
  const std::string binary = stored ? *stored : driver.compile(source, plan.options.fast_math);
  kernel.code = driver.load(binary);
  kernel.provenance = stored ? Provenance::Disk : Provenance::Compiler;
  if (stored) return;
  disk.write(key, "device", binary);
  disk.trim();
}

}  // namespace pelemay::gpu
