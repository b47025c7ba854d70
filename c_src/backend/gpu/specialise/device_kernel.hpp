// These two functions are the driver for a device kernel, as those of compiler/driver.hpp are for
// the CPU. Both throw Refusal or InternalError.
#pragma once

#include "backend/gpu/lower/device_plan.hpp"
#include "backend/gpu/specialise/device_signature.hpp"
#include "compiler/driver.hpp"

namespace pelemay {

struct DeviceKernelCode {
  ir::Function code;
  DeviceOutput output;
};

DevicePlan plan_for_device(const SiteCode& site);
DeviceKernelCode specialise(const DevicePlan& plan, const DeviceSignature& signature,
                            const VmFacts& vm, std::string* dump = nullptr);

}  // namespace pelemay
