// A site is lowered for a device by making its outermost loops axes, whose elements the device runs
// side by side. An index or a zip's cursor becomes the element's number along its axis.
//
//     list                                    EachElement {
//     |> Enum.with_index()                      ListAppend %list (Mul (Element) (Index))
//     |> Enum.map(fn {x, i} -> x * i end)     }
#pragma once

#include "backend/gpu/lower/device_plan.hpp"
#include "compiler/lower/lower.hpp"

namespace pelemay {

// `lower_for_device` throws Refusal unless the site's elements can run side by side.
DevicePlan lower_for_device(const SiteTree& site);

}  // namespace pelemay
