// An open device. It is never destroyed.
#pragma once

#include <array>

#include "backend/gpu/driver/device_memory.hpp"
#include "support/work_thread.hpp"

namespace pelemay::gpu {

// Device memory, and pinned host memory of the same size.
struct Staging {
  Handle device;
  std::shared_ptr<uint8_t> host;
  size_t bytes = 0;
};

// A thread with a queue of its own. While one stream's kernel runs, the others' data is on its way.
class Stream {
 public:
  Stream(Driver& driver, DeviceMemory& memory);

  // On the stream's thread. The memory is freed when it has been idle for a while.
  enum class Use : uint8_t { Control, Input, Output };
  const Staging& staging(Use use, size_t bytes);
  Queue& queue();
  // Lets no command of work that has failed land in the next work's memory.
  void drain_on_failure(const std::function<void()>& work);

  WorkThread& thread;

 private:
  Driver& driver_;
  DeviceMemory& memory_;
  std::unique_ptr<Queue> queue_;
  std::array<Staging, 3> stagings_;
};

// Bytes in device memory.
struct Resident {
  Handle buffer;
  size_t offset = 0;
  size_t bytes = 0;
};

class Device {
 public:
  static constexpr size_t kStreams = 3;

  Device(Driver& opened, size_t memory_limit);

  [[nodiscard]] const DeviceInfo& info() const { return driver.info; }
  // The most bytes that a launch takes in, or gives out.
  [[nodiscard]] size_t launch_bytes() const;
  // In rotation.
  Stream& next_stream() { return *streams_[turn_++ % kStreams]; }

  // On that stream's thread.
  Resident upload(Stream& stream, std::span<const uint8_t> bytes);
  void download(Stream& stream, const Resident& resident, uint8_t* to) const;

  Driver& driver;
  DeviceMemory memory;

 private:
  std::array<std::unique_ptr<Stream>, kStreams> streams_;
  std::atomic<size_t> turn_ = 0;
};

}  // namespace pelemay::gpu
