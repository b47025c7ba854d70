// A device kernel is typed as a program is, except that the type of every input is known.
#pragma once

#include "backend/gpu/lower/device_plan.hpp"
#include "backend/gpu/specialise/device_signature.hpp"
#include "compiler/specialise/vm_facts.hpp"

namespace pelemay {

// `specialise_for_device` sets `output`, but for the size of a sum of integers. It throws Refusal
// for code that a device cannot run.
ir::Function specialise_for_device(const ir::Function& kernel, const DevicePlan& plan,
                                   const DeviceSignature& signature, const VmFacts& vm,
                                   DeviceOutput& output);

}  // namespace pelemay
