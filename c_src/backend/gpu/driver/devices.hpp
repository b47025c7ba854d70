// Finds the node's devices, when they are first wanted.
#pragma once

#include "backend/gpu/driver/device.hpp"

namespace pelemay::gpu {

// The thread that finds devices and compiles for them. All that follows is for it alone.
WorkThread& device_thread();

// The one that the back end uses: its first GPU, or else its first device. Throws InternalError,
// with what is missing. `memory_limit` counts only when the device is first opened.
Device& open_device(Api api, size_t memory_limit);
// Null if there is none. It does not load OpenCL on a machine that shows no sign of a GPU.
Device* open_gpu(size_t memory_limit);

struct Listing {
  DeviceInfo info;
  size_t memory_held = 0;
};
// Throws as `open_device`.
std::vector<Listing> list_devices(Api api);

}  // namespace pelemay::gpu
