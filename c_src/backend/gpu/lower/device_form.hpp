#pragma once

#include "backend/gpu/lower/device_plan.hpp"

namespace pelemay {

// Turns a program that was lowered with `Axes` into one EachElement, whose elements share nothing.
// Throws Refusal if they would have to.
DevicePlan form_device_kernel(const ir::Function& lowered, DevicePlan plan,
                              std::optional<ir::Value> combined);

}  // namespace pelemay
