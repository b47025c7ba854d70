// A driver is what Pelemay asks of CUDA or OpenCL. No scheduler calls any of it. A lack of memory
// throws std::bad_alloc, and any other failure throws InternalError.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace pelemay::gpu {

enum class Api : uint8_t {
#define DEVICE_API(enumerator, name) enumerator,
#include "backend/gpu/driver/apis.def"
#undef DEVICE_API
};

struct DeviceInfo {
  Api api = Api::Cuda;
  std::string name;
  bool is_gpu = false;
  size_t memory = 0;
  // `group` is the number of threads in a group, and `width` is how many run at once.
  int64_t group = 0;
  int64_t width = 0;
  // The identity has all that decides a kernel's binary, besides its source.
  std::string identity;
};

// A Handle is a buffer or a kernel, as its API knows it. It is freed with its last copy.
using Handle = std::shared_ptr<void>;

// A queue runs commands in order, for one thread. All but `finish` may return before they are done.
class Queue {
 public:
  virtual ~Queue() = default;

  // `pin` returns host memory that the device can reach by itself.
  virtual std::shared_ptr<uint8_t> pin(size_t bytes) = 0;
  virtual void write(const Handle& to, size_t offset, const void* from, size_t bytes) = 0;
  virtual void read(const Handle& from, size_t offset, void* to, size_t bytes) = 0;
  virtual void copy(const Handle& from, const Handle& to, size_t bytes) = 0;
  // `threads` is a multiple of the group.
  virtual void launch(const Handle& kernel, std::span<const Handle> buffers, int64_t threads) = 0;
  virtual void finish() = 0;
};

class Driver {
 public:
  virtual ~Driver() = default;

  // `open` comes before any other method, and may complete `info`.
  virtual void open() = 0;
  virtual std::string compile(const std::string& source, bool fast_math) = 0;
  virtual Handle load(const std::string& binary) = 0;
  virtual Handle allocate(size_t bytes) = 0;
  virtual std::unique_ptr<Queue> new_queue() = 0;

  DeviceInfo info;
};

// These return a driver for each device that follows IEEE 754. If there is none, they throw what is
// missing.
using Drivers = std::vector<std::unique_ptr<Driver>>;
Drivers find_cuda_devices();
Drivers find_opencl_devices();

// These two load NVRTC when they are first called, and need no GPU. `architecture` is a compute
// capability, such as 90.
std::string nvrtc_version();
std::string compile_with_nvrtc(const std::string& source, int architecture, bool fast_math);

}  // namespace pelemay::gpu
