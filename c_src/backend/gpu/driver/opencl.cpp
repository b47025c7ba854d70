// This driver uses OpenCL 1.2, through the ICD loader. Each call has the types of its arguments as
// cl.h declares them.
#include <algorithm>
#include <mutex>

#include "backend/gpu/driver/driver.hpp"
#include "backend/gpu/emit/control.hpp"
#include "support/shared_library.hpp"

namespace pelemay::gpu {
namespace {

using Object = void*;
using Flags = uint64_t;

enum Query : unsigned {
  kType = 0x1000,
  kComputeUnits = 0x1002,
  kLargestGroup = 0x1004,
  kSingleArithmetic = 0x101B,
  kMemory = 0x101F,
  kLittleEndian = 0x1026,
  kName = 0x102B,
  kDriverVersion = 0x102D,
  kVersion = 0x102F,
  kDoubleArithmetic = 0x1032,
  kBinarySizes = 0x1165,
  kBinaries = 0x1166,
  kBuildLog = 0x1183,
};
constexpr Flags kAllTypes = 0xFFFFFFFF;
constexpr Flags kGpu = 4;
constexpr Flags kIeee = 1 | 2 | 4;  // subnormals, infinities, rounding to the nearest
constexpr Flags kReadWrite = 1;
constexpr Flags kHostMemory = 16;
constexpr Flags kMapToReadAndWrite = 1 | 2;
constexpr int kFirstLackOfMemory = -6;
constexpr int kLastLackOfMemory = -4;
constexpr int kBufferTooLarge = -61;

const SharedLibrary& opencl() {
  static const SharedLibrary library{"libOpenCL.so.1"};
  return library;
}

void check(const char* name, int status) {
  if ((status >= kFirstLackOfMemory && status <= kLastLackOfMemory) || status == kBufferTooLarge)
    throw std::bad_alloc();
  if (status != 0)
    throw InternalError(std::string(name) + " failed with status " + std::to_string(status));
}

template <typename... Arguments>
int attempt(const char* name, Arguments... arguments) {
  return opencl().function<int(Arguments...)>(name)(arguments...);
}

template <typename... Arguments>
void call(const char* name, Arguments... arguments) {
  check(name, attempt(name, arguments...));
}

// `make` is for a function that returns an object, and puts its status in a last argument.
template <typename... Arguments>
Object make(const char* name, Arguments... arguments) {
  int status = 0;
  Object made = opencl().function<Object(Arguments..., int*)>(name)(arguments..., &status);
  check(name, status);
  return made;
}

Handle owned(Object object, const char* release) {
  return {object, [release](Object held) { attempt(release, held); }};
}

template <typename... Subjects>
std::string text_of(const char* getter, Query query, Subjects... subjects) {
  size_t size = 0;
  call(getter, subjects..., query, size_t{0}, nullptr, &size);
  std::string text(size, '\0');
  call(getter, subjects..., query, size, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

template <typename Number>
Number number_of(Object device, Query query) {
  Number number = 0;
  attempt("clGetDeviceInfo", device, query, sizeof(number), &number, nullptr);
  return number;
}

// `list` returns no objects if the lister finds none, which OpenCL reports as an error.
template <typename... Filters>
std::vector<Object> list(const char* lister, Filters... filters) {
  unsigned count = 0;
  if (attempt(lister, filters..., 0U, nullptr, &count) != 0 || count == 0) return {};
  std::vector<Object> all(count);
  call(lister, filters..., count, all.data(), nullptr);
  return all;
}

class OpenClQueue : public Queue {
 public:
  OpenClQueue(Object context, Object device, size_t group, std::mutex& launching)
      : context_(context),
        queue_(owned(make("clCreateCommandQueue", context, device, Flags{0}),
                     "clReleaseCommandQueue")),
        group_(group),
        launching_(launching) {}

  std::shared_ptr<uint8_t> pin(size_t bytes) override {
    const Handle buffer =
        owned(make("clCreateBuffer", context_, kReadWrite | kHostMemory, bytes, nullptr),
              "clReleaseMemObject");
    void* const memory = make("clEnqueueMapBuffer", queue_.get(), buffer.get(), 1U,
                              kMapToReadAndWrite, size_t{0}, bytes, 0U, nullptr, nullptr);
    return {static_cast<uint8_t*>(memory), [buffer, queue = queue_](void* held) {
              attempt("clEnqueueUnmapMemObject", queue.get(), buffer.get(), held, 0U, nullptr,
                      nullptr);
              attempt("clFinish", queue.get());
            }};
  }

  void write(const Handle& to, size_t offset, const void* from, size_t bytes) override {
    enqueue("clEnqueueWriteBuffer", to.get(), 0U, offset, bytes, from);
  }

  void read(const Handle& from, size_t offset, void* to, size_t bytes) override {
    enqueue("clEnqueueReadBuffer", from.get(), 0U, offset, bytes, to);
  }

  void copy(const Handle& from, const Handle& to, size_t bytes) override {
    enqueue("clEnqueueCopyBuffer", from.get(), to.get(), size_t{0}, size_t{0}, bytes);
  }

  // A kernel keeps its arguments, so only one thread may be setting them.
  void launch(const Handle& kernel, std::span<const Handle> buffers, int64_t threads) override {
    const std::lock_guard lock(launching_);
    for (unsigned i = 0; i < buffers.size(); ++i) {
      Object buffer = buffers[i].get();
      call("clSetKernelArg", kernel.get(), i, sizeof(buffer), &buffer);
    }
    const auto all = static_cast<size_t>(threads);
    enqueue("clEnqueueNDRangeKernel", kernel.get(), 1U, nullptr, &all, &group_);
  }

  void finish() override { call("clFinish", queue_.get()); }

 private:
  template <typename... Arguments>
  void enqueue(const char* name, Arguments... arguments) {
    call(name, queue_.get(), arguments..., 0U, nullptr, nullptr);
  }

  Object context_;
  Handle queue_;
  size_t group_;
  std::mutex& launching_;
};

class OpenClDriver : public Driver {
 public:
  explicit OpenClDriver(Object device) : device_(device) {
    const auto text = [device](Query query) { return text_of("clGetDeviceInfo", query, device); };
    info = {.api = Api::OpenCl,
            .name = text(kName),
            .is_gpu = (number_of<Flags>(device, kType) & kGpu) != 0,
            .memory = number_of<uint64_t>(device, kMemory)};
    // A CPU runs a group's threads one after the other, each for as long as its fuel lasts.
    info.group = static_cast<int64_t>(
        std::clamp<size_t>(number_of<size_t>(device, kLargestGroup), 1, info.is_gpu ? 64 : 8));
    info.width = info.group * (info.is_gpu ? 32 : 2) * number_of<unsigned>(device, kComputeUnits);
    info.identity = info.name + " " + text(kVersion) + " " + text(kDriverVersion);
  }

  void open() override {
    context_ = make("clCreateContext", nullptr, 1U, &device_, nullptr, nullptr);
  }

  std::string compile(const std::string& source, bool) override {
    const char* text = source.c_str();
    const Handle program = built(make("clCreateProgramWithSource", context_, 1U, &text, nullptr));
    size_t size = 0;
    call("clGetProgramInfo", program.get(), kBinarySizes, sizeof(size), &size, nullptr);
    std::string binary(size, '\0');
    char* to = binary.data();
    call("clGetProgramInfo", program.get(), kBinaries, sizeof(to), &to, nullptr);
    return binary;
  }

  Handle load(const std::string& binary) override {
    const size_t size = binary.size();
    const char* bytes = binary.data();
    const Handle program =
        built(make("clCreateProgramWithBinary", context_, 1U, &device_, &size, &bytes, nullptr));
    return owned(make("clCreateKernel", program.get(), kKernelName), "clReleaseKernel");
  }

  Handle allocate(size_t bytes) override {
    return owned(make("clCreateBuffer", context_, kReadWrite, bytes, nullptr),
                 "clReleaseMemObject");
  }

  std::unique_ptr<Queue> new_queue() override {
    return std::make_unique<OpenClQueue>(context_, device_, info.group, launching_);
  }

 private:
  Handle built(Object program) {
    Handle owner = owned(program, "clReleaseProgram");
    if (attempt("clBuildProgram", program, 1U, &device_, "-w", nullptr, nullptr) != 0)
      throw InternalError("OpenCL: " +
                          text_of("clGetProgramBuildInfo", kBuildLog, program, device_));
    return owner;
  }

  Object device_;
  Object context_ = nullptr;
  std::mutex launching_;
};

bool is_exact(Object device) {
  return (number_of<Flags>(device, kDoubleArithmetic) & kIeee) == kIeee &&
         (number_of<Flags>(device, kSingleArithmetic) & kIeee) == kIeee &&
         number_of<unsigned>(device, kLittleEndian) != 0;
}

}  // namespace

Drivers find_opencl_devices() {
  std::vector<Object> platforms;
  try {
    platforms = list("clGetPlatformIDs");
  } catch (const InternalError& error) {
    throw InternalError(std::string("the OpenCL loader did not start (") + error.what() + ")");
  }
  Drivers drivers;
  for (Object platform : platforms) {
    for (Object device : list("clGetDeviceIDs", platform, kAllTypes)) {
      if (is_exact(device)) drivers.push_back(std::make_unique<OpenClDriver>(device));
    }
  }
  if (drivers.empty()) throw InternalError("OpenCL has no device with 64-bit floats");
  return drivers;
}

}  // namespace pelemay::gpu
