// DeviceMemory allocates a device's buffers, and keeps them within its limit.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "backend/gpu/driver/driver.hpp"

namespace pelemay::gpu {

class DeviceMemory {
 public:
  // `on_spare` is told when there is something for `free_spares` to do.
  DeviceMemory(Driver& driver, size_t limit, std::function<void()> on_spare)
      : driver_(driver), limit_(limit), on_spare_(std::move(on_spare)) {}

  // A scheduler must not call `take`, though it may drop the buffer. Allocating is slow, so a
  // dropped buffer stays as a spare, until one of another size is wanted or the device is idle.
  Handle take(size_t bytes);
  void free_spares();

  [[nodiscard]] size_t limit() const { return limit_; }
  // `held` includes the spares.
  [[nodiscard]] size_t held() const { return held_; }

  // The VM does not know the size of the buffers that its terms refer to. This returns true once
  // they have about doubled, so that the process that made the last one collects its garbage.
  bool is_due_for_collection();

 private:
  struct Spare {
    Handle buffer;
    size_t bytes;
  };
  Handle spare_or_new(size_t bytes);

  Driver& driver_;
  size_t limit_;
  std::function<void()> on_spare_;
  std::atomic<size_t> held_ = 0;
  std::mutex changing_;
  std::vector<Spare> spares_;
  size_t in_use_ = 0;
  size_t least_in_use_ = 0;  // since the last collection
};

}  // namespace pelemay::gpu
