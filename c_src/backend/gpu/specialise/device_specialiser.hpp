#pragma once

#include "backend/gpu/lower/device_plan.hpp"
#include "backend/gpu/specialise/device_signature.hpp"
#include "compiler/specialise/vm_facts.hpp"

namespace pelemay {

// As `specialise_program`, with every input's type known. Sets `output`, but for the size of a sum
// of integers. Throws Refusal.
ir::Function specialise_for_device(const ir::Function& kernel, const DevicePlan& plan,
                                   const DeviceSignature& signature, const VmFacts& vm,
                                   DeviceOutput& output);

}  // namespace pelemay
