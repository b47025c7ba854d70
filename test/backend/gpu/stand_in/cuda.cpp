// This stands in for the NVIDIA driver, as an sm_90 GPU that runs its kernels on the host. A
// stream's commands wait until it is synchronised, and every call needs its context, as on a real
// one.
//
// A file in the folder PELEMAY_STAND_IN makes it "broken", "slow", or "quick": then it remembers
// each launch's output, which suits only a kernel over a range.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr int kInvalidValue = 1;
constexpr int kInvalidContext = 201;
constexpr int kLaunchFailed = 719;

using Stream = std::vector<std::function<void()>>;
using Buffers = std::array<char*, 6>;

struct Module {
  int file;
  void* library;
  std::map<std::string, std::pair<std::string, std::string>> remembered;
};

thread_local bool has_context = false;
std::mutex device;
auto& sizes = *new std::map<char*, size_t>;

bool is(const char* how) {
  const char* const folder = std::getenv("PELEMAY_STAND_IN");
  return folder != nullptr && std::filesystem::exists(std::filesystem::path(folder) / how);
}

bool is_allocated(const void* place, size_t bytes) {
  const std::lock_guard lock(device);
  auto found = sizes.upper_bound(static_cast<char*>(const_cast<void*>(place)));
  if (found == sizes.begin()) return false;
  --found;
  return static_cast<const char*>(place) + bytes <= found->first + found->second;
}

int copy(void* to, const void* from, size_t bytes, Stream* stream) {
  if (!is_allocated(to, bytes) || !is_allocated(from, bytes)) return kInvalidValue;
  stream->emplace_back([=] { std::memcpy(to, from, bytes); });
  return has_context ? 0 : kInvalidContext;
}

int allocate(char** place, size_t bytes) {
  const std::lock_guard lock(device);
  sizes[*place = new char[bytes]] = bytes;
  std::memset(*place, 0xA5, bytes);
  return has_context ? 0 : kInvalidContext;
}

int release(char* place) {
  const std::lock_guard lock(device);
  sizes.erase(place);
  delete[] place;
  return 0;
}

void launch(Module& module, Buffers buffers, unsigned groups, unsigned group) {
  constexpr size_t kControl = 128;
  const std::lock_guard lock(device);
  if (is("slow")) std::this_thread::sleep_for(std::chrono::milliseconds(200));
  const bool remembers = buffers[0] != nullptr && is("quick");
  const std::string key = remembers ? std::string(buffers[0], kControl) : "";
  if (module.remembered.contains(key)) {
    module.remembered[key].first.copy(buffers[0], kControl);
    module.remembered[key].second.copy(buffers[5], sizes[buffers[5]]);
    return;
  }
  reinterpret_cast<void (*)(void*, char**, unsigned, unsigned)>(
      dlsym(module.library, "run_threads"))(dlsym(module.library, "pelemay_kernel"), buffers.data(),
                                            groups, group);
  if (remembers) module.remembered[key] = {{buffers[0], kControl}, {buffers[5], sizes[buffers[5]]}};
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned) { return 0; }
int cuGetErrorName(int status, const char** name) {
  return *name = status == kLaunchFailed ? "CUDA_ERROR_LAUNCH_FAILED" : nullptr, 0;
}
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* own, int number) { return *own = number, 0; }
int cuDeviceGetName(char* name, int size, int) { return std::strncpy(name, "stand-in", size), 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = size_t{1} << 30, 0; }
int cuDeviceGetAttribute(int* value, int which, int) {
  return *value = std::map<int, int>{{16, 1}, {39, 256}, {75, 9}, {76, 0}}.at(which), 0;
}
int cuDevicePrimaryCtxRetain(void** context, int) { return *context = &device, 0; }
int cuCtxSetCurrent(void* context) { return has_context = context == &device, 0; }

int cuStreamCreate(Stream** stream, unsigned) {
  return *stream = new Stream, has_context ? 0 : kInvalidContext;
}
int cuStreamDestroy_v2(Stream* stream) { return delete stream, 0; }
int cuEventCreate(Stream*** event, unsigned) { return *event = new Stream*, 0; }
int cuEventDestroy_v2(Stream** event) { return delete event, 0; }
int cuEventRecord(Stream** event, Stream* stream) { return *event = stream, 0; }
int cuEventSynchronize(Stream** event) {
  for (const auto& command : std::exchange(**event, {})) command();
  return is("broken") ? kLaunchFailed : 0;
}

int cuMemAlloc_v2(char** place, size_t bytes) { return allocate(place, bytes); }
int cuMemAllocHost_v2(char** place, size_t bytes) { return allocate(place, bytes); }
int cuMemFree_v2(char* place) { return release(place); }
int cuMemFreeHost(char* place) { return release(place); }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
  return copy(to, from, bytes, stream);
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
  return copy(to, from, bytes, stream);
}
int cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
  return copy(to, from, bytes, stream);
}

int cuModuleLoadData(Module** module, const char* binary) {
  size_t size = 0;
  std::memcpy(&size, binary, sizeof(size));
  const int file = memfd_create("kernel", MFD_CLOEXEC);
  if (write(file, binary + sizeof(size), size) < 0) return kInvalidValue;
  *module = new Module{file, dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW)};
  return (*module)->library == nullptr ? kInvalidValue : has_context ? 0 : kInvalidContext;
}
int cuModuleUnload(Module* module) {
  dlclose(module->library);
  close(module->file);
  return delete module, 0;
}
int cuModuleGetFunction(Module** function, Module* module, const char* name) {
  return *function = module, dlsym(module->library, name) != nullptr ? 0 : kInvalidValue;
}
int cuLaunchKernel(Module* function, unsigned groups, unsigned, unsigned, unsigned group, unsigned,
                   unsigned, unsigned, Stream* stream, char*** arguments, void**) {
  Buffers buffers{};
  for (size_t i = 0; i < buffers.size() && arguments[i] != nullptr; ++i) buffers[i] = *arguments[i];
  stream->emplace_back([=] { launch(*function, buffers, groups, group); });
  return has_context ? 0 : kInvalidContext;
}
}
#pragma GCC visibility pop
