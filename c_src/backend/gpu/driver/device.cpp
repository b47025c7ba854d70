#include "backend/gpu/driver/device.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace pelemay::gpu {

Stream::Stream(Driver& driver, DeviceMemory& memory)
    : thread(WorkThread::start([this] {
        stagings_ = {};
        memory_.free_spares();
      })),
      driver_(driver),
      memory_(memory) {}

Queue& Stream::queue() {
  if (!queue_) queue_ = driver_.new_queue();
  return *queue_;
}

void Stream::drain_on_failure(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception&) {
    if (queue_) queue_->finish();
    throw;
  }
}

const Staging& Stream::staging(Use use, size_t bytes) {
  constexpr size_t kLeast = 4096;
  Staging& kept = stagings_[static_cast<size_t>(use)];
  bytes = std::bit_ceil(std::max(bytes, kLeast));
  if (kept.bytes < bytes) {
    kept = {};
    Handle device = memory_.take(bytes);
    kept = {std::move(device), queue().pin(bytes), bytes};
  }
  return kept;
}

// Any work, even none, makes a stream look for spares once it is idle again.
Device::Device(Driver& opened, size_t memory_limit)
    : driver(opened), memory(opened, std::min(memory_limit, opened.info.memory), [this] {
        streams_[0]->thread.post([] {});
      }) {
  for (auto& stream : streams_) stream = std::make_unique<Stream>(driver, memory);
}

size_t Device::launch_bytes() const {
  constexpr size_t kMost = size_t{8} << 20;
  return std::bit_floor(std::clamp<size_t>(memory.limit() / (4 * kStreams), 1, kMost));
}

Resident Device::upload(Stream& stream, std::span<const uint8_t> bytes) {
  Resident resident{memory.take(bytes.size()), 0, bytes.size()};
  for (size_t done = 0; done < bytes.size(); done += launch_bytes()) {
    const size_t some = std::min(launch_bytes(), bytes.size() - done);
    uint8_t* const pinned = stream.staging(Stream::Use::Input, some).host.get();
    std::memcpy(pinned, bytes.data() + done, some);
    stream.queue().write(resident.buffer, done, pinned, some);
    stream.queue().finish();
  }
  return resident;
}

// `download` uses no staging area, so that data can be fetched from a device that is full.
void Device::download(Stream& stream, const Resident& resident, uint8_t* to) const {
  if (resident.bytes == 0) return;
  const size_t most = std::min(launch_bytes(), resident.bytes);
  const std::shared_ptr<uint8_t> pinned = stream.queue().pin(most);
  for (size_t done = 0; done < resident.bytes; done += most) {
    const size_t some = std::min(most, resident.bytes - done);
    stream.queue().read(resident.buffer, resident.offset + done, pinned.get(), some);
    stream.queue().finish();
    std::memcpy(to + done, pinned.get(), some);
  }
}

}  // namespace pelemay::gpu
