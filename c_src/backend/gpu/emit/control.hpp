// This is the calling convention of a device kernel. It takes the control words, a buffer for each
// source, and one for its output. Each thread takes every so many elements of the launch.
#pragma once

#include <array>
#include <cstdint>

#include "backend/gpu/lower/device_plan.hpp"

namespace pelemay::gpu {

constexpr const char* kKernelName = "pelemay_kernel";
constexpr size_t kKernelArguments = DevicePlan::kMostSources + 2;

// The captures follow these words in the same buffer.
struct Control {
  // The kernel sets these two. A launch with `across` of 0 only asks for it.
  int64_t status = 0;
  int64_t across = 1;  // the size of the second axis

  int64_t first = 0;
  int64_t count = 0;
  // These say where element 0 would be in each buffer, and where the launch's first output is.
  std::array<int64_t, DevicePlan::kMostSources> origins{};
  int64_t output = 0;
  std::array<int64_t, DevicePlan::kMostSources> lengths{};
};

// A thread that has run more than kFuel instructions bails out as overdue. That bounds the time of
// a launch, which cannot be stopped.
constexpr int kOutOfFuel = Bailout{BailoutReason::Overdue}.status();
constexpr int64_t kFuel = int64_t{1} << 22;

}  // namespace pelemay::gpu
