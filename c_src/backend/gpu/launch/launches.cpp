#include "backend/gpu/launch/launches.hpp"

#include <algorithm>
#include <cstring>

namespace pelemay::gpu {
namespace {

constexpr size_t kAlignment = 256;

size_t aligned(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

Launches::Outcome outcome_of(int64_t status) {
  using Outcome = Launches::Outcome;
  return status == Bailout{BailoutReason::TooWide}.status() ? Outcome::TooWide
         : status == kOutOfFuel                             ? Outcome::TooLong
                                                            : Outcome::Raises;
}

}  // namespace

Launches::Launches(DeviceCall call)
    : call_(std::move(call)), device_(*call_.kernel->device), output_(call_.kernel->output) {}

std::shared_ptr<Launches> Launches::start(DeviceCall call) {
  std::shared_ptr<Launches> launches(new Launches(std::move(call)));
  launches->on_stream(launches->device_.next_stream(), &Launches::begin);
  return launches;
}

void Launches::on_stream(Stream& stream, void (Launches::*work)(Stream&)) {
  {
    const std::lock_guard lock(changing_);
    ++streams_at_work_;
  }
  stream.thread.post([self = shared_from_this(), &stream, work] {
    const auto attempt = [&](void (Launches::*step)(Stream&)) {
      try {
        if (!self->has_failed_) stream.settle_on_failure([&] { (*self.*step)(stream); });
      } catch (const std::bad_alloc&) {
        self->end_with(Outcome::NoMemory);
      } catch (const std::exception& error) {
        self->end_with(Outcome::Fault, error.what());
      }
    };
    attempt(work);
    std::unique_lock lock(self->changing_);
    if (--self->streams_at_work_ > 0) return;
    lock.unlock();
    attempt(&Launches::finish);
    self->ended.open();
  });
}

void Launches::end_with(Outcome why, const std::string& message) {
  const std::lock_guard lock(changing_);
  if (has_failed_.exchange(true)) return;
  outcome = why;
  fault = message;
  gathered_more_.notify_all();
}

void Launches::begin(Stream& stream) {
  across = call_.across;
  if (across == 0) {
    const Control asked = launch(stream, {0, 1});
    if (asked.across <= 0) return end_with(outcome_of(asked.status));
    across = asked.across;
  }
  const Wide all = Wide{call_.columns.at(0).length} * across;
  task_size_ = largest_task();
  if (all >= power_of_two(kNarrowInputBits) || task_size_ < 1) return end_with(Outcome::TooLarge);
  count = static_cast<int64_t>(all);

  const auto bytes = static_cast<size_t>(count * output_.bytes);
  if (call_.stays_on_device && !output_.record.may_be_dropped) {
    result = {device_.memory.take(bytes), 0, bytes};
  } else if (output_.tag <= DeviceOutput::Tag::Bits) {
    room_ = call_.make_room(bytes);
    if (room_ == nullptr) return end_with(Outcome::TooLarge);
  }
  combiner.emplace(output_, room_);

  for (int64_t more = 1; more < int64_t{Device::kStreams} && more * task_size_ < count; ++more)
    on_stream(device_.next_stream(), &Launches::take_turn);
  take_turn(stream);
}

// A thread's sum has room for a block of terms. The second axis goes to the device whole.
int64_t Launches::largest_task() const {
  const int64_t each =
      std::clamp<int64_t>(kFuel / call_.kernel->instructions, 1, PELEMAY_MAX_BLOCK);
  int64_t most = threads_for({0, device_.info().width}) * each;

  const auto bytes = static_cast<int64_t>(device_.task_bytes());
  const bool writes_in_place = call_.stays_on_device && !output_.record.may_be_dropped;
  if (output_.is_for_each_element() && !writes_in_place)
    most = std::min(most, bytes / output_.bytes);

  int64_t room = bytes;
  int64_t row = 0;
  for (const Column& column : call_.columns) {
    if (column.host == nullptr) continue;
    room -= int64_t{kAlignment} +
            column.stride * (column.axis == 0 ? 2 : std::min(column.length, across));
    row += column.axis == 0 ? column.stride : 0;
  }
  if (room < 0) return 0;
  return row == 0 ? most : static_cast<int64_t>(std::min<Wide>(most, Wide{room / row} * across));
}

void Launches::take_turn(Stream& stream) {
  std::unique_lock lock(changing_);
  const Task task = {claimed_, std::min(task_size_, count - claimed_)};
  claimed_ += task.count;
  const bool has_more = claimed_ < count;
  lock.unlock();
  if (task.count > 0) run(stream, task);
  if (has_more) on_stream(stream, &Launches::take_turn);
}

// A launch that ran out of fuel is tried again with fewer elements for each thread.
void Launches::run(Stream& stream, Task task) {
  for (int64_t most = task.count; task.count > 0 && !has_failed_;) {
    const Task part = {task.first, std::min(most, task.count)};
    const int64_t status = launch(stream, part).status;
    if (status == kOutOfFuel && part.count > threads_for(part)) {
      most = std::max(part.count / 8, threads_for(part));
      const std::lock_guard lock(changing_);
      task_size_ = std::min(task_size_, most);
      continue;
    }
    if (status != 0) return end_with(outcome_of(status));
    combine(stream, part);
    task = {task.first + part.count, task.count - part.count};
  }
}

int64_t Launches::threads_for(Task task) const {
  const DeviceInfo& info = device_.info();
  const int64_t fitting = output_.is_for_each_element()
                              ? info.width
                              : static_cast<int64_t>(device_.task_bytes()) / output_.bytes;
  const int64_t groups = std::min((task.count + info.group - 1) / info.group,
                                  std::min(info.width, fitting) / info.group);
  return std::max<int64_t>(groups, 1) * info.group;
}

size_t Launches::output_bytes(Task task) const {
  return output_.bytes * (output_.is_for_each_element() ? task.count : threads_for(task));
}

void Launches::stage_inputs(Stream& stream, Task task, Control& control,
                            std::span<Handle> buffers) const {
  const auto bytes_of = [&](const Column& column) {
    const int64_t row = std::max<int64_t>(across, 1);
    const int64_t from = column.axis == 0 ? task.first / row : 0;
    const int64_t to = column.axis == 0 ? (task.first + task.count - 1) / row + 1 : row;
    const int64_t count_here = std::max<int64_t>(std::min(to, column.length) - from, 0);
    return std::pair<size_t, size_t>(from * column.stride,
                                     column.host != nullptr ? count_here * column.stride : 0);
  };
  size_t total = 0;
  for (const Column& column : call_.columns) total += aligned(bytes_of(column).second);
  const Staging& input = stream.staging(Stream::Use::Input, total);
  std::ranges::fill(buffers, input.device);

  size_t used = 0;
  for (size_t i = 0; i < call_.columns.size(); ++i) {
    const Column& column = call_.columns[i];
    const auto [from, size] = bytes_of(column);
    control.lengths.at(i) = column.length;
    control.origins.at(i) =
        static_cast<int64_t>(column.resident.buffer ? column.resident.offset : used - from);
    if (column.resident.buffer) buffers[i] = column.resident.buffer;
    if (size > 0) std::memcpy(input.host.get() + used, column.host + from, size);
    used += aligned(size);
  }
  if (used > 0) stream.queue().write(input.device, 0, input.host.get(), used);
}

Control Launches::launch(Stream& stream, Task task) {
  const std::span captures(call_.captures);
  const size_t control_bytes = sizeof(Control) + captures.size_bytes();
  const Staging& words = stream.staging(Stream::Use::Control, control_bytes);
  const Staging& output =
      stream.staging(Stream::Use::Output, result.buffer ? 0 : output_bytes(task));

  Control control{.across = across, .first = task.first, .count = task.count};
  std::array<Handle, kKernelArguments> buffers = {words.device};
  stage_inputs(stream, task, control, std::span(buffers).subspan(1, DevicePlan::kMostSources));
  buffers.back() = result.buffer ? result.buffer : output.device;
  control.output = result.buffer ? task.first * output_.bytes : 0;
  std::memcpy(words.host.get(), &control, sizeof(control));
  std::ranges::copy(std::as_bytes(captures),
                    reinterpret_cast<std::byte*>(words.host.get() + sizeof(control)));

  Queue& queue = stream.queue();
  queue.write(words.device, 0, words.host.get(), control_bytes);
  queue.launch(call_.kernel->code, buffers, threads_for(task));
  queue.read(words.device, 0, words.host.get(), sizeof(control));
  if (!result.buffer) queue.read(output.device, 0, output.host.get(), output_bytes(task));
  queue.finish();
  std::memcpy(&control, words.host.get(), sizeof(control));
  return control;
}

void Launches::combine(Stream& stream, Task task) {
  if (result.buffer) return;
  const uint8_t* const bytes = stream.staging(Stream::Use::Output, 0).host.get();
  if (uint8_t* const place = combiner->place_for(task.first)) {
    std::memcpy(place, bytes, output_bytes(task));
    return;
  }

  std::unique_lock lock(changing_);
  gathered_more_.wait(lock, [&] { return gathered_ == task.first || has_failed_; });
  lock.unlock();
  if (has_failed_) return;
  if (!combiner->take(bytes, static_cast<int64_t>(output_bytes(task)) / output_.bytes))
    return end_with(Outcome::Raises);
  lock.lock();
  gathered_ += task.count;
  gathered_more_.notify_all();
}

void Launches::finish(Stream& stream) {
  if (call_.stays_on_device && !result.buffer)
    result = device_.upload(stream, {room_, combiner->bytes_kept()});
}

}  // namespace pelemay::gpu
