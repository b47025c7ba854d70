#include "backend/gpu/driver/devices.hpp"

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "backend/gpu/driver/process_state.hpp"
#include "backend/gpu/emit/control.hpp"
#include "support/errors.hpp"

namespace pelemay::gpu {
namespace {

// PoCL aborts unless it can wait for its linker, which it cannot while SIGCHLD is ignored. Only a
// device that is a CPU runs a linker, and only a back end that is named opens such a device.
void let_it_wait_for_children(const DeviceInfo& device) {
  struct sigaction action{};
  sigaction(SIGCHLD, nullptr, &action);
  if (device.api != Api::OpenCl || device.is_gpu || action.sa_handler != SIG_IGN) return;
  action.sa_handler = SIG_DFL;
  sigaction(SIGCHLD, &action, nullptr);
}

struct Found {
  Drivers drivers;  // the one that is used comes first
  Device* device = nullptr;
};

Found& find(Api api) {
  // These are never destroyed, since a stream may be at work while the VM exits.
  static auto& all = *new std::array<Found, 2>;
  Found& found = all[static_cast<size_t>(api)];
  if (found.drivers.empty()) {
    const KeptProcessState kept;
    found.drivers = api == Api::Cuda ? find_cuda_devices() : find_opencl_devices();
    const auto gpu =
        std::ranges::find_if(found.drivers, [](const auto& each) { return each->info.is_gpu; });
    if (gpu != found.drivers.end()) std::rotate(found.drivers.begin(), gpu, gpu + 1);
  }
  return found;
}

void launch_a_first_kernel(Driver& driver) {
  const std::string head = driver.info.api == Api::Cuda ? "extern \"C\" __global__" : "__kernel";
  const Handle kernel = driver.load(driver.compile(head + " void " + kKernelName + "() {}", false));
  const std::unique_ptr<Queue> queue = driver.new_queue();
  queue->launch(kernel, {}, driver.info.group);
  queue->finish();
}

bool shows_sign_of_a_gpu() {
  return std::ranges::any_of(
      std::array{"/dev/dri/renderD128", "/dev/kfd", "/dev/nvidiactl", "/dev/dxg"},
      [](const char* path) {
        std::error_code ignored;
        return std::filesystem::exists(path, ignored);
      });
}

}  // namespace

WorkThread& device_thread() {
  static WorkThread& thread = WorkThread::start();
  return thread;
}

Device& open_device(Api api, size_t memory_limit) {
  Found& found = find(api);
  if (found.device == nullptr) {
    Driver& driver = *found.drivers[0];
    let_it_wait_for_children(driver.info);
    const KeptProcessState kept;
    driver.open();
    launch_a_first_kernel(driver);
    found.device = new Device(driver, memory_limit);
  }
  return *found.device;
}

Device* open_gpu(size_t memory_limit) {
  static Device* const gpu = [memory_limit]() -> Device* {
    for (const Api api : {Api::Cuda, Api::OpenCl}) {
      try {
        if ((api == Api::Cuda || shows_sign_of_a_gpu()) && find(api).drivers[0]->info.is_gpu)
          return &open_device(api, memory_limit);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next may work.
      }
    }
    return nullptr;
  }();
  return gpu;
}

std::vector<Listing> list_devices(Api api) {
  const Found& found = find(api);
  std::vector<Listing> listings;
  for (const auto& driver : found.drivers) listings.push_back({driver->info});
  if (found.device != nullptr) listings[0].memory_held = found.device->memory.held();
  return listings;
}

}  // namespace pelemay::gpu
