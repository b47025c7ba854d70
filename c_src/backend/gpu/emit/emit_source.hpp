#pragma once

#include "backend/gpu/specialise/device_kernel.hpp"

namespace pelemay::gpu {

// The bytes from one element of a source to the next. 0 for a range, which is made on the device.
int64_t stride_of(const DevicePlan::Source& source, const DeviceSignature& signature);

// One text that both NVRTC and OpenCL compile. It holds no name or text of the user's.
std::string emit_source(const DevicePlan& plan, const DeviceSignature& signature,
                        const DeviceKernelCode& kernel);

}  // namespace pelemay::gpu
