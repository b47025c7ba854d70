// A Device is an open device, with its memory and its streams. It is never destroyed.
#pragma once

#include <array>

#include "backend/gpu/driver/device_memory.hpp"
#include "support/work_thread.hpp"

namespace pelemay::gpu {

// A staging area is device memory, and pinned host memory of the same size.
struct Staging {
  Handle device;
  std::shared_ptr<uint8_t> host;
  size_t bytes = 0;
};

// A stream is a thread with a queue of its own. While one stream's kernel runs, the data of the
// others is on its way.
class Stream {
 public:
  Stream(Driver& driver, DeviceMemory& memory);

  // Only the stream's thread may use these. The staging areas are freed once it has been idle for a
  // while.
  enum class Use : uint8_t { Control, Input, Output };
  const Staging& staging(Use use, size_t bytes);
  Queue& queue();
  // `drain_on_failure` runs `work`. If that throws, no command of it may land in the next work's
  // memory.
  void drain_on_failure(const std::function<void()>& work);

  WorkThread& thread;

 private:
  Driver& driver_;
  DeviceMemory& memory_;
  std::unique_ptr<Queue> queue_;
  std::array<Staging, 3> stagings_;
};

// A Resident is some bytes in device memory.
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
  // `launch_bytes` is the most that one launch takes in, or gives out.
  [[nodiscard]] size_t launch_bytes() const;
  // Work goes to the streams in rotation.
  Stream& next_stream() { return *streams_[turn_++ % kStreams]; }

  // These two must run on that stream's thread.
  Resident upload(Stream& stream, std::span<const uint8_t> bytes);
  void download(Stream& stream, const Resident& resident, uint8_t* to) const;

  Driver& driver;
  DeviceMemory memory;

 private:
  std::array<std::unique_ptr<Stream>, kStreams> streams_;
  std::atomic<size_t> turn_ = 0;
};

}  // namespace pelemay::gpu
