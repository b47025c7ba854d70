// Accounts for a device's memory.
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

  // Not for a scheduler, though one may drop the buffer. Taking memory is slow, so a dropped buffer
  // is a spare, until one of another size is wanted or the device is idle.
  Handle take(size_t bytes);
  void free_spares();

  [[nodiscard]] size_t limit() const { return limit_; }
  // Spares included.
  [[nodiscard]] size_t held() const { return held_; }

  // The VM does not know what its references to buffers weigh. This is true once they have about
  // doubled, for the process that made the last to collect its garbage.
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
