#include "backend/gpu/driver/device_memory.hpp"

#include <algorithm>
#include <utility>

namespace pelemay::gpu {

Handle DeviceMemory::take(size_t bytes) {
  bytes = std::max<size_t>(bytes, 1);
  const Handle buffer = spare_or_new(bytes);
  {
    const std::lock_guard lock(changing_);
    in_use_ += bytes;
  }
  return {buffer.get(), [this, spare = Spare{buffer, bytes}](void*) mutable {
            {
              const std::lock_guard lock(changing_);
              in_use_ -= spare.bytes;
              least_in_use_ = std::min(least_in_use_, in_use_);
              spares_.push_back(std::move(spare));
            }
            on_spare_();
          }};
}

Handle DeviceMemory::spare_or_new(size_t bytes) {
  {
    const std::lock_guard lock(changing_);
    if (const auto found = std::ranges::find(spares_, bytes, &Spare::bytes);
        found != spares_.end()) {
      Handle buffer = std::move(found->buffer);
      spares_.erase(found);
      return buffer;
    }
  }
  free_spares();
  try {
    const size_t held = held_ += bytes;
    if (held > limit_) throw std::bad_alloc();
    return driver_.allocate(bytes);
  } catch (...) {
    held_ -= bytes;
    throw;
  }
}

void DeviceMemory::free_spares() {
  std::unique_lock lock(changing_);
  std::vector<Spare> spares = std::exchange(spares_, {});
  lock.unlock();
  for (Spare& spare : spares) {
    spare.buffer.reset();
    held_ -= spare.bytes;
  }
}

bool DeviceMemory::is_due_for_collection() {
  constexpr size_t kLeastGrowth = size_t{16} << 20;
  const std::lock_guard lock(changing_);
  const size_t growth =
      std::min(std::max(least_in_use_ / 2, kLeastGrowth), (limit_ - least_in_use_) / 4);
  const bool is_due = in_use_ > least_in_use_ + growth;
  if (is_due) least_in_use_ = in_use_;
  return is_due;
}

}  // namespace pelemay::gpu
