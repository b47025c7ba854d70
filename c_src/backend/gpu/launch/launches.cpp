#include "backend/gpu/launch/launches.hpp"

#include <algorithm>
#include <cstring>

namespace pelemay::gpu {
namespace {

constexpr size_t kAlignment = 256;

size_t aligned(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

Failure failure_of(Bailout bailout) {
  if (bailout.reason == BailoutReason::TooWide)
    return {Failure::Tag::TooWide, "an integer had more than 64 bits"};
  if (bailout.status() == kOutOfFuel)
    return {.text = "an element took too long for a launch, which cannot be stopped"};
  if (bailout.reason == BailoutReason::Raises) return {.text = "the code raises on an element"};
  return {.text = kBailouts[static_cast<size_t>(bailout.reason)].message};
}

}  // namespace

Launches::Launches(Workload workload)
    : workload_(std::move(workload)),
      device_(*workload_.kernel->device),
      output_(workload_.kernel->output) {}

std::shared_ptr<Launches> Launches::start(Workload workload) {
  std::shared_ptr<Launches> launches(new Launches(std::move(workload)));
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
        if (!self->has_failed_) stream.drain_on_failure([&] { (*self.*step)(stream); });
      } catch (const std::bad_alloc&) {
        self->fail({Failure::Tag::NoMemory});
      } catch (const std::exception& error) {
        self->fail({Failure::Tag::Fault, error.what()});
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

void Launches::fail(Failure why) {
  const std::lock_guard lock(changing_);
  if (has_failed_.exchange(true)) return;
  failure = std::move(why);
  combined_more_.notify_all();
}

void Launches::begin(Stream& stream) {
  across = workload_.across;
  if (across == 0) {
    const Control asked = launch(stream, {0, 1});
    if (asked.status == 0 && asked.across <= 0) return fail({.text = "its first row is empty"});
    if (asked.across <= 0) return fail(failure_of(Bailout::of_status(asked.status)));
    across = asked.across;
  }
  const Wide all = Wide{workload_.columns.at(0).length} * across;
  part_size_ = largest_part();
  if (all >= power_of_two(kNarrowInputBits) || part_size_ < 1)
    return fail({.text = "its result, or the source of its inner loop, is too large"});
  count = static_cast<int64_t>(all);

  const auto bytes = static_cast<size_t>(count * output_.bytes);
  if (workload_.stays_on_device && !output_.record.may_be_dropped) {
    result = {device_.memory.take(bytes), 0, bytes};
  } else if (output_.tag <= DeviceOutput::Tag::Bits) {
    host_output_ = workload_.allocate_output(bytes);
    if (host_output_ == nullptr) return fail({.text = "it needs more than the :memory_limit"});
  }
  combiner.emplace(output_, host_output_);

  for (int64_t more = 1; more < int64_t{Device::kStreams} && more * part_size_ < count; ++more)
    on_stream(device_.next_stream(), &Launches::take_turn);
  take_turn(stream);
}

// A thread's sum can hold a block of terms. The second axis goes to the device whole.
int64_t Launches::largest_part() const {
  const int64_t each =
      std::clamp<int64_t>(kFuel / workload_.kernel->instructions, 1, PELEMAY_MAX_BLOCK);
  int64_t most = threads_for({0, device_.info().width}) * each;

  const auto bytes = static_cast<int64_t>(device_.launch_bytes());
  const bool writes_in_place = workload_.stays_on_device && !output_.record.may_be_dropped;
  if (output_.is_for_each_element() && !writes_in_place)
    most = std::min(most, bytes / output_.bytes);

  int64_t left = bytes;
  int64_t row = 0;
  for (const Column& column : workload_.columns) {
    if (column.host == nullptr) continue;
    left -= int64_t{kAlignment} +
            column.stride * (column.axis == 0 ? 2 : std::min(column.length, across));
    row += column.axis == 0 ? column.stride : 0;
  }
  if (left < 0) return 0;
  return row == 0 ? most : static_cast<int64_t>(std::min<Wide>(most, Wide{left / row} * across));
}

void Launches::take_turn(Stream& stream) {
  std::unique_lock lock(changing_);
  const Part part = {claimed_, std::min(part_size_, count - claimed_)};
  claimed_ += part.count;
  const bool has_more = claimed_ < count;
  lock.unlock();
  if (part.count > 0) run(stream, part);
  if (has_more) on_stream(stream, &Launches::take_turn);
}

// A launch that ran out of fuel is tried again with fewer elements for each thread.
void Launches::run(Stream& stream, Part part) {
  for (int64_t most = part.count; part.count > 0 && !has_failed_;) {
    const Part some = {part.first, std::min(most, part.count)};
    const int64_t status = launch(stream, some).status;
    if (status == kOutOfFuel && some.count > threads_for(some)) {
      most = std::max(some.count / 8, threads_for(some));
      const std::lock_guard lock(changing_);
      part_size_ = std::min(part_size_, most);
      continue;
    }
    if (status != 0) return fail(failure_of(Bailout::of_status(status)));
    combine(stream, some);
    part = {part.first + some.count, part.count - some.count};
  }
}

int64_t Launches::threads_for(Part part) const {
  const DeviceInfo& info = device_.info();
  const int64_t fitting = output_.is_for_each_element()
                              ? info.width
                              : static_cast<int64_t>(device_.launch_bytes()) / output_.bytes;
  const int64_t groups = std::min((part.count + info.group - 1) / info.group,
                                  std::min(info.width, fitting) / info.group);
  return std::max<int64_t>(groups, 1) * info.group;
}

size_t Launches::output_bytes(Part part) const {
  return output_.bytes * (output_.is_for_each_element() ? part.count : threads_for(part));
}

void Launches::stage_inputs(Stream& stream, Part part, Control& control,
                            std::span<Handle> buffers) const {
  const auto bytes_of = [&](const Column& column) {
    const int64_t row = std::max<int64_t>(across, 1);
    const int64_t from = column.axis == 0 ? part.first / row : 0;
    const int64_t to = column.axis == 0 ? (part.first + part.count - 1) / row + 1 : row;
    const int64_t count_here = std::max<int64_t>(std::min(to, column.length) - from, 0);
    return std::pair<size_t, size_t>(from * column.stride,
                                     column.host != nullptr ? count_here * column.stride : 0);
  };
  size_t total = 0;
  for (const Column& column : workload_.columns) total += aligned(bytes_of(column).second);
  const Staging& input = stream.staging(Stream::Use::Input, total);
  std::ranges::fill(buffers, input.device);

  size_t used = 0;
  for (size_t i = 0; i < workload_.columns.size(); ++i) {
    const Column& column = workload_.columns[i];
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

Control Launches::launch(Stream& stream, Part part) {
  const std::span captures(workload_.captures);
  const size_t control_bytes = sizeof(Control) + captures.size_bytes();
  const Staging& words = stream.staging(Stream::Use::Control, control_bytes);
  const Staging& output =
      stream.staging(Stream::Use::Output, result.buffer ? 0 : output_bytes(part));

  Control control{.across = across, .first = part.first, .count = part.count};
  std::array<Handle, kKernelArguments> buffers = {words.device};
  stage_inputs(stream, part, control, std::span(buffers).subspan(1, DevicePlan::kMostSources));
  buffers.back() = result.buffer ? result.buffer : output.device;
  control.output = result.buffer ? part.first * output_.bytes : 0;
  std::memcpy(words.host.get(), &control, sizeof(control));
  std::ranges::copy(std::as_bytes(captures),
                    reinterpret_cast<std::byte*>(words.host.get() + sizeof(control)));

  Queue& queue = stream.queue();
  queue.write(words.device, 0, words.host.get(), control_bytes);
  queue.launch(workload_.kernel->code, buffers, threads_for(part));
  queue.read(words.device, 0, words.host.get(), sizeof(control));
  if (!result.buffer) queue.read(output.device, 0, output.host.get(), output_bytes(part));
  queue.finish();
  std::memcpy(&control, words.host.get(), sizeof(control));
  return control;
}

void Launches::combine(Stream& stream, Part part) {
  if (result.buffer) return;
  const uint8_t* const bytes = stream.staging(Stream::Use::Output, 0).host.get();
  if (uint8_t* const to = combiner->address_for(part.first)) {
    std::memcpy(to, bytes, output_bytes(part));
    return;
  }

  std::unique_lock lock(changing_);
  combined_more_.wait(lock, [&] { return combined_ == part.first || has_failed_; });
  lock.unlock();
  if (has_failed_) return;
  const auto outputs = static_cast<int64_t>(output_bytes(part)) / output_.bytes;
  if (const Bailout bailout = combiner->take(bytes, outputs)) return fail(failure_of(bailout));
  lock.lock();
  combined_ += part.count;
  combined_more_.notify_all();
}

void Launches::finish(Stream& stream) {
  if (workload_.stays_on_device && !result.buffer)
    result = device_.upload(stream, {host_output_, combiner->bytes_kept()});
}

}  // namespace pelemay::gpu
