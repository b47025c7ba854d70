// The device form turns a loop that combines results into a map whose elements share nothing. The
// list or the sum outside the loop is removed, and each element emits its own result or term, which
// the launcher combines.
//
//     %sum = Variable 0                      EachElement {
//     EachElement {                            %sum = Variable 0
//       Set %sum (Add (Get %sum) %x)           Set %sum (Add (Get %sum) %x)
//     }                                        Sum (Get %sum)
//     RuntimeCall[finish] (Get %sum)         }
#pragma once

#include "backend/gpu/lower/device_plan.hpp"

namespace pelemay {

// `form_device_kernel` completes the plan, or throws Refusal if the elements share state. If the
// loop emits its results already, `combined` is the value that stands for the site's result.
void form_device_kernel(const ir::Function& lowered, DevicePlan& plan,
                        std::optional<ir::Value> combined);

}  // namespace pelemay
