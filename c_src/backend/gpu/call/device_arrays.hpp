// Arrays on a device, as `Pelemay.Array.OnDevice` holds them, and the NIFs of devices.
#pragma once

#include <optional>

#include "backend/gpu/driver/device.hpp"
#include "erts/terms.hpp"

namespace pelemay::nif {

struct OnDevice {
  gpu::Device* device;
  gpu::Resident resident;
};

bool open_residents(ErlNifEnv* env);
// These two take and give an array's `data`.
std::optional<OnDevice> read_on_device(ErlNifEnv* env, Term data);
Term make_on_device(ErlNifEnv* env, const OnDevice& bytes);
bool is_array_on_device(ErlNifEnv* env, Term term);
bool has_array_on_device(ErlNifEnv* env, Term list);

// Empty for any atom but :cuda and :opencl.
std::optional<gpu::Api> api_of(ErlNifEnv* env, Term backend);
Term describe(ErlNifEnv* env, const gpu::DeviceInfo& info);

// They block, and throw.
Term open_device(ErlNifEnv* env, const Term* argv);
Term list_devices(ErlNifEnv* env, const Term* argv);
Term upload(ErlNifEnv* env, const Term* argv);
Term download(ErlNifEnv* env, const Term* argv);
Term copy_on_device(ErlNifEnv* env, const Term* argv);

}  // namespace pelemay::nif
