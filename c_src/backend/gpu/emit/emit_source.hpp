// The GPU emitter turns a device kernel into C source, which NVRTC or an OpenCL driver compiles.
#pragma once

#include "backend/gpu/specialise/device_kernel.hpp"

namespace pelemay::gpu {

// This gives the bytes from one element of a source to the next. It is 0 for a range, which is made
// on the device.
int64_t stride_of(const DevicePlan::Source& source, const DeviceSignature& signature);

// This gives one text that both NVRTC and OpenCL compile. It holds no name or text of the user's.
std::string emit_source(const DevicePlan& plan, const DeviceSignature& signature,
                        const DeviceKernelCode& kernel);

}  // namespace pelemay::gpu
