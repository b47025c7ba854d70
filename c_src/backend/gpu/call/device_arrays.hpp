// Arrays on a device, as `Pelemay.Array.OnDevice` holds them, and the NIFs of devices.
#pragma once

#include <optional>

#include "backend/gpu/driver/device.hpp"
#include "runtime/terms/conversions.hpp"

namespace pelemay::gpu {

using namespace runtime;

struct OnDevice {
  Device* device;
  Resident resident;
};

// These two take and give an array's `data`.
std::optional<OnDevice> read_on_device(ErlNifEnv* env, Term data);
Term make_on_device(ErlNifEnv* env, const OnDevice& bytes);

// Empty for any atom but :cuda and :opencl.
std::optional<Api> api_of(ErlNifEnv* env, Term backend);
Term describe_device(ErlNifEnv* env, const DeviceInfo& info);

// They block, and throw.
Term find_device(ErlNifEnv* env, const Term* argv);
Term describe_devices(ErlNifEnv* env, const Term* argv);
Term upload(ErlNifEnv* env, const Term* argv);
Term download(ErlNifEnv* env, const Term* argv);
Term copy_on_device(ErlNifEnv* env, const Term* argv);

}  // namespace pelemay::gpu
