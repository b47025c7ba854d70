#pragma once

#include <string>

namespace pelemay::gpu {

// Both load NVRTC when they are first called, and throw InternalError. They need no GPU.
std::string nvrtc_version();
// A binary for the compute capability `architecture`, such as 90.
std::string compile_with_nvrtc(const std::string& source, int architecture, bool fast_math);

}  // namespace pelemay::gpu
