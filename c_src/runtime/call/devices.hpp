// This is all that the runtime knows about devices. backend/gpu implements it, and runs the calls
// that the runtime leaves to a device.
#pragma once

#include <atomic>

#include "erts/terms.hpp"

namespace pelemay::runtime {

class SiteDevice {
 public:
  virtual ~SiteDevice() = default;
  // `has_gpu` returns whether a GPU can run the site. The first use starts the search for one.
  virtual bool has_gpu() = 0;
};

// This test tells a `Pelemay.Array` whose data is on a device. It is null until the first such
// array is made, so that calls on other nodes never look for one.
inline std::atomic<bool (*)(ErlNifEnv*, Term)> device_array_test = nullptr;

inline bool is_array_on_device(ErlNifEnv* env, Term term) {
  const auto test = device_array_test.load(std::memory_order_relaxed);
  return test != nullptr && test(env, term);
}

}  // namespace pelemay::runtime
