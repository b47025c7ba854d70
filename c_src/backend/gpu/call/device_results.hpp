// DeviceResults makes the result of a device call from the output of its launches.
#pragma once

#include "backend/gpu/call/device_inputs.hpp"

namespace pelemay::gpu {

struct DeviceResults {
  // `build` works until the slice is over, and returns whether the root is the result. Until then
  // the root holds the lists so far, and `left` counts the elements that they lack. It throws
  // Refusal where Elixir would raise.
  bool build(Activation& now, int64_t& left) const;

  const DevicePlan& plan;
  const DeviceKernel& kernel;
  const Launches& launches;
  const DeviceInputs& inputs;

 private:
  bool build_lists(Activation& now, int64_t& left) const;
  Term bits(ErlNifEnv* env, Term input_terms) const;
  Term extremes(ErlNifEnv* env) const;
  Term record(ErlNifEnv* env, const uint8_t* bytes) const;
  Term part(ErlNifEnv* env, const uint8_t* bytes, const int*& structure, size_t& leaf) const;
};

}  // namespace pelemay::gpu
