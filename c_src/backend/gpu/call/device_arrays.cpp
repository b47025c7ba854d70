#include "backend/gpu/call/device_arrays.hpp"

#include "backend/gpu/call/host_bytes.hpp"
#include "backend/gpu/driver/devices.hpp"
#include "runtime/call/devices.hpp"
#include "runtime/terms/resource.hpp"
#include "support/errors.hpp"
#include "support/wide.hpp"

namespace pelemay::gpu {
namespace {

constexpr std::array kApiNames = {
#define DEVICE_API(enumerator, name) name,
#include "backend/gpu/driver/apis.def"
#undef DEVICE_API
};

Term name_of(ErlNifEnv* env, Api api) {
  return enif_make_atom(env, kApiNames[static_cast<size_t>(api)]);
}

// `device_of` returns null if the back end is :auto and there is no GPU.
Device* device_of(ErlNifEnv* env, Term settings) {
  const auto api = api_of(env, field(env, settings, "backend"));
  const size_t limit = count_field(env, settings, "device_memory_limit");
  Device* device = nullptr;
  device_thread().run([&] { device = api ? &open_device(*api, limit) : open_gpu(limit); });
  return device;
}

OnDevice required(ErlNifEnv* env, Term data) {
  auto found = read_on_device(env, data);
  if (!found)
    throw InternalError(
        "it was made by another node or before an upgrade of Pelemay, or has been freed");
  return std::move(*found);
}

// `on_a_stream` runs `work` on a stream's thread, and then returns `answer()`, or :no_memory.
Term on_a_stream(ErlNifEnv* env, Device& device, const std::function<void(Stream&)>& work,
                 const std::function<Term()>& answer) {
  Stream& stream = device.next_stream();
  try {
    stream.thread.run([&] { stream.drain_on_failure([&] { work(stream); }); });
  } catch (const std::bad_alloc&) {
    return enif_make_atom(env, "no_memory");
  }
  return answer();
}

bool has_data_on_device(ErlNifEnv* env, Term array) {
  static const Term kData = enif_make_atom(env, "data");
  Term data = 0;
  return enif_get_map_value(env, array, kData, &data) != 0 && read_on_device(env, data);
}

}  // namespace

std::optional<OnDevice> read_on_device(ErlNifEnv* env, Term data) {
  const std::span<const Term> fields = elements_of(env, data);
  const OnDevice* whole = fields.size() == 4 ? Resource<OnDevice>::get(env, fields[1]) : nullptr;
  ErlNifUInt64 offset = 0;
  ErlNifUInt64 bytes = 0;
  if (whole == nullptr || enif_get_uint64(env, fields[2], &offset) == 0 ||
      enif_get_uint64(env, fields[3], &bytes) == 0 || Wide{offset} + bytes > whole->resident.bytes)
    return std::nullopt;
  return OnDevice{whole->device, {whole->resident.buffer, offset, bytes}};
}

Term make_on_device(ErlNifEnv* env, const OnDevice& bytes) {
  device_array_test = has_data_on_device;
  return enif_make_tuple4(env, name_of(env, bytes.device->info().api),
                          Resource<OnDevice>::make(env, std::make_unique<OnDevice>(bytes)),
                          enif_make_int(env, 0), enif_make_uint64(env, bytes.resident.bytes));
}

std::optional<Api> api_of(ErlNifEnv* env, Term backend) {
  for (size_t api = 0; api < kApiNames.size(); ++api) {
    if (backend == enif_make_atom(env, kApiNames[api])) return static_cast<Api>(api);
  }
  return std::nullopt;
}

Term describe_device(ErlNifEnv* env, const DeviceInfo& info) {
  return make_map(env, {{"backend", name_of(env, info.api)},
                        {"name", make_text(env, info.name)},
                        {"type", enif_make_atom(env, info.is_gpu ? "gpu" : "cpu")},
                        {"memory", enif_make_uint64(env, info.memory)}});
}

Term find_device(ErlNifEnv* env, const Term* argv) {
  return make_flag(env, device_of(env, argv[0]) != nullptr);
}

Term describe_devices(ErlNifEnv* env, const Term* argv) {
  const Api api = api_of(env, argv[0]).value();
  std::vector<Listing> listings;
  device_thread().run([&] { listings = list_devices(api); });
  std::vector<Term> devices;
  for (const auto& [info, held] : listings) {
    enif_make_map_put(env, describe_device(env, info), enif_make_atom(env, "memory_used"),
                      enif_make_uint64(env, held), &devices.emplace_back());
  }
  return make_list(env, devices);
}

Term upload(ErlNifEnv* env, const Term* argv) {
  ErlNifBinary binary;
  if (enif_inspect_binary(env, argv[1], &binary) == 0) throw InternalError("it is no binary");
  OnDevice made{device_of(env, argv[0])};
  if (made.device == nullptr) return argv[1];
  return on_a_stream(
      env, *made.device,
      [&](Stream& stream) {
        made.resident = made.device->upload(stream, {binary.data, binary.size});
      },
      [&] {
        const Term data = make_on_device(env, made);
        return made.device->memory.is_due_for_collection() ? make_tagged(env, "collect", data)
                                                           : data;
      });
}

Term download(ErlNifEnv* env, const Term* argv) {
  const OnDevice from = required(env, argv[0]);
  HostBytes bytes(from.resident.bytes);
  return on_a_stream(
      env, *from.device,
      [&](Stream& stream) { from.device->download(stream, from.resident, bytes.data()); },
      [&] { return bytes.give_away(env, from.resident.bytes); });
}

Term copy_on_device(ErlNifEnv* env, const Term* argv) {
  const OnDevice from = required(env, argv[0]);
  const auto copy = [&](Stream& stream) {
    const Handle to = from.device->memory.take(from.resident.bytes);
    stream.queue().copy(from.resident.buffer, to, from.resident.bytes);
    stream.queue().finish();
  };
  return on_a_stream(env, *from.device, copy, [env] { return make_flag(env, true); });
}

}  // namespace pelemay::gpu
