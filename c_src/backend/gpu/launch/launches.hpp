// One call on a device, cut into launches. Each stream takes the next, and then queues again behind
// the other calls.
#pragma once

#include <condition_variable>

#include "backend/gpu/emit/control.hpp"
#include "backend/gpu/launch/device_site.hpp"
#include "backend/gpu/launch/result_combiner.hpp"

namespace pelemay::gpu {

// The elements of one source. A range has neither `host` nor `resident`.
struct Column {
  const uint8_t* host = nullptr;
  Resident resident;
  int64_t length = 0;
  int64_t stride = 0;
  int axis = 0;
};

struct DeviceCall {
  std::shared_ptr<const DeviceKernel> kernel;
  std::vector<Column> columns;
  std::vector<int64_t> captures;
  int64_t across = 1;  // 0 to have the kernel work it out
  bool stays_on_device = false;
  // Gives room for the output, or null. It is called on a stream, and also owns the host's columns.
  std::function<uint8_t*(size_t bytes)> make_room;
};

class Launches : public std::enable_shared_from_this<Launches> {
 public:
  enum class Outcome : uint8_t {
    Done,
    Raises,
    TooWide,
    TooLong,
    TooLarge,
    Cancelled,
    NoMemory,
    Fault
  };

  static std::shared_ptr<Launches> start(DeviceCall call);
  void cancel() { end_with(Outcome::Cancelled); }

  // The rest is to be read once this is open.
  Latch ended;
  Outcome outcome = Outcome::Done;
  std::string fault;
  int64_t count = 0;
  int64_t across = 1;
  std::optional<ResultCombiner> combiner;
  Resident result;  // if it stays on the device

 private:
  struct Task {
    int64_t first;
    int64_t count;
  };

  explicit Launches(DeviceCall call);
  void on_stream(Stream& stream, void (Launches::*work)(Stream&));
  void begin(Stream& stream);
  void take_turn(Stream& stream);
  void finish(Stream& stream);
  void run(Stream& stream, Task task);
  Control launch(Stream& stream, Task task);
  void stage_inputs(Stream& stream, Task task, Control& control, std::span<Handle> buffers) const;
  void combine(Stream& stream, Task task);
  [[nodiscard]] int64_t largest_task() const;
  [[nodiscard]] int64_t threads_for(Task task) const;
  [[nodiscard]] size_t output_bytes(Task task) const;
  void end_with(Outcome why, const std::string& message = "");

  DeviceCall call_;
  Device& device_;
  const DeviceOutput& output_;
  uint8_t* room_ = nullptr;

  std::mutex changing_;
  std::condition_variable gathered_more_;
  int64_t task_size_ = 0;
  int64_t claimed_ = 0;
  int64_t gathered_ = 0;
  int streams_at_work_ = 0;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace pelemay::gpu
