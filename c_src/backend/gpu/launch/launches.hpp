// Launches runs one call's work on a device, split into parts. Each stream launches the next part,
// and then queues again behind the other calls.
#pragma once

#include <condition_variable>

#include "backend/gpu/emit/control.hpp"
#include "backend/gpu/launch/device_site.hpp"
#include "backend/gpu/launch/result_combiner.hpp"

namespace pelemay::gpu {

// A column is the elements of one source. A range has neither `host` nor `resident`.
struct Column {
  const uint8_t* host = nullptr;
  Resident resident;
  int64_t length = 0;
  int64_t stride = 0;
  int axis = 0;
};

struct Workload {
  std::shared_ptr<const DeviceKernel> kernel;
  std::vector<Column> columns;
  std::vector<int64_t> captures;
  int64_t across = 1;  // 0 to have the kernel work it out
  bool stays_on_device = false;
  // This returns memory for the output, or null. It is called on a stream, and also owns the host's
  // columns.
  std::function<uint8_t*(size_t bytes)> allocate_output;
};

// A failure says why a call goes to the CPU after all.
struct Failure {
  enum class Tag : uint8_t { Declined, NotReady, TooWide, NoMemory, Fault };
  Tag tag = Tag::Declined;
  std::string text;
};

class Launches : public std::enable_shared_from_this<Launches> {
 public:
  static std::shared_ptr<Launches> start(Workload workload);
  // `fail` stops any further launch. Only the first failure is kept.
  void fail(Failure why);

  // The fields after `ended` may be read once it is open.
  Latch ended;
  std::optional<Failure> failure;
  int64_t count = 0;
  int64_t across = 1;
  std::optional<ResultCombiner> combiner;
  Resident result;  // if it stays on the device

 private:
  struct Part {
    int64_t first;
    int64_t count;
  };

  explicit Launches(Workload workload);
  void on_stream(Stream& stream, void (Launches::*work)(Stream&));
  void begin(Stream& stream);
  void take_turn(Stream& stream);
  void finish(Stream& stream);
  void run(Stream& stream, Part part);
  Control launch(Stream& stream, Part part);
  void stage_inputs(Stream& stream, Part part, Control& control, std::span<Handle> buffers) const;
  void combine(Stream& stream, Part part);
  [[nodiscard]] int64_t largest_part() const;
  [[nodiscard]] int64_t threads_for(Part part) const;
  [[nodiscard]] size_t output_bytes(Part part) const;

  Workload workload_;
  Device& device_;
  const DeviceOutput& output_;
  uint8_t* host_output_ = nullptr;

  std::mutex changing_;
  std::condition_variable combined_more_;
  int64_t part_size_ = 0;
  int64_t claimed_ = 0;
  int64_t combined_ = 0;
  int streams_at_work_ = 0;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace pelemay::gpu
