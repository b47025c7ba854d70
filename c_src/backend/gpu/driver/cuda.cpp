// This driver uses the CUDA driver API. Each call has the types of its arguments as cuda.h declares
// them.
#include <array>

#include "backend/gpu/driver/driver.hpp"
#include "backend/gpu/emit/control.hpp"
#include "support/shared_library.hpp"

namespace pelemay::gpu {
namespace {

using Object = void*;
using Address = uint64_t;

constexpr int kOutOfMemory = 2;
constexpr unsigned kNonBlockingStream = 1;
constexpr unsigned kSleepingEvent = 1 | 2;  // CU_EVENT_BLOCKING_SYNC, CU_EVENT_DISABLE_TIMING
constexpr int kMultiprocessors = 16;
constexpr int kThreadsOfAMultiprocessor = 39;
constexpr int kMajorCapability = 75;
constexpr int kMinorCapability = 76;
constexpr unsigned kGroup = 256;

const SharedLibrary& cuda() {
  static const SharedLibrary library{"libcuda.so.1"};
  return library;
}

template <typename... Arguments>
int attempt(const char* name, Arguments... arguments) {
  return cuda().function<int(Arguments...)>(name)(arguments...);
}

template <typename... Arguments>
void call(const char* name, Arguments... arguments) {
  const int status = attempt(name, arguments...);
  if (status == 0) return;
  if (status == kOutOfMemory) throw std::bad_alloc();
  const char* text = nullptr;
  attempt("cuGetErrorName", status, &text);
  throw InternalError(std::string(name) + " failed with " +
                      (text != nullptr ? text : "status " + std::to_string(status)));
}

Address address_of(const Handle& buffer) { return reinterpret_cast<Address>(buffer.get()); }

// Any thread may free a thing, and so must first make its context current.
template <typename Thing>
auto freer(Object context, const char* name) {
  return [context, name](void* thing) {
    attempt("cuCtxSetCurrent", context);
    attempt(name, reinterpret_cast<Thing>(thing));
  };
}

class CudaQueue : public Queue {
 public:
  explicit CudaQueue(Object context) : context_(context) {
    call("cuCtxSetCurrent", context);
    Object made = nullptr;
    call("cuStreamCreate", &made, kNonBlockingStream);
    stream_.reset(made, freer<Object>(context, "cuStreamDestroy_v2"));
    call("cuEventCreate", &made, kSleepingEvent);
    event_.reset(made, freer<Object>(context, "cuEventDestroy_v2"));
  }

  std::shared_ptr<uint8_t> pin(size_t bytes) override {
    void* memory = nullptr;
    call("cuMemAllocHost_v2", &memory, bytes);
    return {static_cast<uint8_t*>(memory), freer<void*>(context_, "cuMemFreeHost")};
  }

  void write(const Handle& to, size_t offset, const void* from, size_t bytes) override {
    call("cuMemcpyHtoDAsync_v2", address_of(to) + offset, from, bytes, stream_.get());
  }

  void read(const Handle& from, size_t offset, void* to, size_t bytes) override {
    call("cuMemcpyDtoHAsync_v2", to, address_of(from) + offset, bytes, stream_.get());
  }

  void copy(const Handle& from, const Handle& to, size_t bytes) override {
    call("cuMemcpyDtoDAsync_v2", address_of(to), address_of(from), bytes, stream_.get());
  }

  void launch(const Handle& kernel, std::span<const Handle> buffers, int64_t threads) override {
    std::array<Address, kKernelArguments> addresses{};
    std::array<void*, kKernelArguments> arguments{};
    for (size_t i = 0; i < buffers.size(); ++i) {
      addresses.at(i) = address_of(buffers[i]);
      arguments.at(i) = &addresses[i];
    }
    call("cuLaunchKernel", kernel.get(), static_cast<unsigned>(threads / kGroup), 1U, 1U, kGroup,
         1U, 1U, 0U, stream_.get(), arguments.data(), nullptr);
  }

  // Waiting for the stream itself would spin on a core that a scheduler could use.
  void finish() override {
    call("cuEventRecord", event_.get(), stream_.get());
    call("cuEventSynchronize", event_.get());
  }

 private:
  Object context_;
  Handle stream_;
  Handle event_;
};

class CudaDriver : public Driver {
 public:
  explicit CudaDriver(int number) {
    call("cuDeviceGet", &device_, number);
    std::array<char, 256> name{};
    call("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device_);
    info = {.api = Api::Cuda, .name = name.data(), .is_gpu = true, .group = kGroup};
    call("cuDeviceTotalMem_v2", &info.memory, device_);
    info.width = attribute(kMultiprocessors) * (attribute(kThreadsOfAMultiprocessor) / info.group) *
                 info.group;
    architecture_ = 10 * attribute(kMajorCapability) + attribute(kMinorCapability);
  }

  void open() override {
    info.identity = nvrtc_version() + " sm_" + std::to_string(architecture_);
    call("cuDevicePrimaryCtxRetain", &context_, device_);
  }

  std::string compile(const std::string& source, bool fast_math) override {
    return compile_with_nvrtc(source, architecture_, fast_math);
  }

  Handle load(const std::string& binary) override {
    call("cuCtxSetCurrent", context_);
    Object module = nullptr;
    call("cuModuleLoadData", &module, binary.data());
    Handle owner(module, freer<Object>(context_, "cuModuleUnload"));
    Object function = nullptr;
    call("cuModuleGetFunction", &function, module, kKernelName);
    return {std::move(owner), function};
  }

  Handle allocate(size_t bytes) override {
    call("cuCtxSetCurrent", context_);
    Address address = 0;
    call("cuMemAlloc_v2", &address, bytes);
    return {reinterpret_cast<void*>(address), freer<Address>(context_, "cuMemFree_v2")};
  }

  std::unique_ptr<Queue> new_queue() override { return std::make_unique<CudaQueue>(context_); }

 private:
  [[nodiscard]] int attribute(int which) const {
    int value = 0;
    call("cuDeviceGetAttribute", &value, which, device_);
    return value;
  }

  int device_ = 0;
  int architecture_ = 0;
  Object context_ = nullptr;
};

}  // namespace

Drivers find_cuda_devices() {
  int count = 0;
  try {
    call("cuInit", 0U);
    call("cuDeviceGetCount", &count);
  } catch (const InternalError& error) {
    throw InternalError(std::string("the NVIDIA driver did not start (") + error.what() + ")");
  }
  if (count == 0) throw InternalError("the NVIDIA driver has no GPU");
  Drivers drivers;
  for (int number = 0; number < count; ++number)
    drivers.push_back(std::make_unique<CudaDriver>(number));
  return drivers;
}

}  // namespace pelemay::gpu
