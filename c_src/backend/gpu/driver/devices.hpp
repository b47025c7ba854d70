// These functions find the node's devices, when those are first wanted.
#pragma once

#include "backend/gpu/driver/device.hpp"

namespace pelemay::gpu {

// This thread finds devices and compiles for them. Only it may call the functions below.
WorkThread& device_thread();

// `open_device` returns the API's first GPU, or else its first device. It throws an InternalError
// that says what is missing. `memory_limit` counts only when the device is first opened.
Device& open_device(Api api, size_t memory_limit);
// `open_gpu` returns null if there is none. It does not load OpenCL on a machine with no sign of a
// GPU.
Device* open_gpu(size_t memory_limit);

struct Listing {
  DeviceInfo info;
  size_t memory_held = 0;
};
// `list_devices` throws as `open_device` does.
std::vector<Listing> list_devices(Api api);

}  // namespace pelemay::gpu
