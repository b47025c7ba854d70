// DeviceInputs reads a call's inputs for a device. It reads a list twice: first for its type, and
// then into records. It throws Refusal for inputs that a device cannot take.
#pragma once

#include <deque>

#include "backend/gpu/call/device_arrays.hpp"
#include "backend/gpu/call/host_bytes.hpp"
#include "backend/gpu/launch/launches.hpp"
#include "runtime/blocks/list_reader.hpp"
#include "runtime/call/site_handle.hpp"

namespace pelemay::gpu {

// HostData is what a device's threads read and write on the host. It outlives a caller that is
// killed.
struct HostData {
  OwnedEnv binaries = new_env();
  std::deque<HostBytes> lists;
  std::optional<HostBytes> output;
};

class DeviceInputs {
 public:
  DeviceInputs(const SiteHandle& handle, const DevicePlan& plan)
      : atoms(handle.atoms), handle_(handle), plan_(plan) {}

  // `read` works until the slice is over, and returns whether it has read every input. The root is
  // its position in a list.
  bool read(Activation& now);
  // The workload still lacks its kernel and `allocate_output`.
  [[nodiscard]] Workload workload() const;

  DeviceSignature signature;
  AtomTable atoms;
  std::shared_ptr<HostData> host = std::make_shared<HostData>();
  Device* device = nullptr;  // the device of any resident inputs
  size_t bytes = 0;          // the size of the lists' records

 private:
  enum class Pass : uint8_t { None, Survey, Fill };

  template <typename Terms>
  bool read_list(Activation& now, Term list);
  template <typename Terms>
  void read_element(ErlNifEnv* env, Term element);
  template <typename Terms, typename Visit>
  void each_leaf(ErlNifEnv* env, Term term, const int*& structure, Visit&& visit);
  void read_other(ErlNifEnv* env, Term input);
  void read_bytes(ErlNifEnv* env, Term data, int64_t stride);
  void note_integer(int64_t value);
  void compare_lengths();
  [[nodiscard]] Column column_of(const DevicePlan::Source& source) const;

  const SiteHandle& handle_;
  const DevicePlan& plan_;
  std::vector<Column> columns_;  // one for each input; a binary's length is in bytes
  std::vector<int64_t> captures_;
  size_t done_ = 0;
  Pass pass_ = Pass::None;
  uint8_t* next_record_ = nullptr;
};

}  // namespace pelemay::gpu
