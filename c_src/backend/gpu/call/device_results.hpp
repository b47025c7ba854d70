// Makes the result of a call from what its launches gave.
#pragma once

#include "backend/gpu/call/device_inputs.hpp"

namespace pelemay::nif {

class DeviceResults {
 public:
  DeviceResults(const DevicePlan& plan, const gpu::DeviceKernel& kernel,
                const gpu::Launches& launches, const DeviceInputs& inputs)
      : plan_(plan), kernel_(kernel), launches_(launches), inputs_(inputs), left_(launches.count) {}

  // Until the slice is over, and gives whether `cursor` is the result. Until then it holds the
  // lists so far. Throws Refusal where Elixir would raise.
  bool build(ErlNifEnv* env, Term inputs, Term& cursor, Slice& slice);

 private:
  bool build_lists(ErlNifEnv* env, Term& cursor, Slice& slice);
  Term bits(ErlNifEnv* env, Term inputs) const;
  Term extremes(ErlNifEnv* env) const;
  Term record(ErlNifEnv* env, const uint8_t* bytes) const;
  Term part(ErlNifEnv* env, const uint8_t* bytes, const int*& structure, size_t& leaf) const;

  const DevicePlan& plan_;
  const gpu::DeviceKernel& kernel_;
  const gpu::Launches& launches_;
  const DeviceInputs& inputs_;
  int64_t left_;
};

}  // namespace pelemay::nif
