// This file has the arrays on a device, as `Pelemay.Array.OnDevice` holds them, and the functions
// of `Pelemay.Nif` that find devices and move those arrays.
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

// These two take and return the `data` of an array.
std::optional<OnDevice> read_on_device(ErlNifEnv* env, Term data);
Term make_on_device(ErlNifEnv* env, const OnDevice& bytes);

// `api_of` returns nothing for a back end that is no device's.
std::optional<Api> api_of(ErlNifEnv* env, Term backend);
Term describe_device(ErlNifEnv* env, const DeviceInfo& info);

// These functions of the NIF block until the device has answered, and they throw.
Term find_device(ErlNifEnv* env, const Term* argv);
Term describe_devices(ErlNifEnv* env, const Term* argv);
Term upload(ErlNifEnv* env, const Term* argv);
Term download(ErlNifEnv* env, const Term* argv);
Term copy_on_device(ErlNifEnv* env, const Term* argv);

}  // namespace pelemay::gpu
