// A device call runs a site on a device. It reads the inputs, sleeps while its launches run, and
// builds the result. If it cannot finish, it declines, and the CPU takes the call.
#pragma once

#include "runtime/call/site_handle.hpp"

namespace pelemay::gpu {

// `argv` has the site, its inputs, and a ticket if the feedback chose the device.
Term start_device_call(ErlNifEnv* env, runtime::SiteHandle& handle, const Term* argv, bool);

}  // namespace pelemay::gpu
