// HostBytes is memory that any thread may fill and free, and that can become a binary with no copy.
#pragma once

#include <erl_nif.h>

#include <new>
#include <utility>

#include "runtime/heap/release_thread.hpp"

namespace pelemay::gpu {

class HostBytes {
 public:
  explicit HostBytes(size_t size) {
    if (enif_alloc_binary(size, &binary_) == 0) throw std::bad_alloc();
  }
  HostBytes(const HostBytes&) = delete;
  HostBytes& operator=(const HostBytes&) = delete;
  ~HostBytes() {
    if (binary_.data != nullptr)
      runtime::release_memory(binary_.size,
                              [binary = binary_]() mutable { enif_release_binary(&binary); });
  }

  [[nodiscard]] uint8_t* data() const { return binary_.data; }

  ERL_NIF_TERM give_away(ErlNifEnv* env, size_t size) {
    if (size < binary_.size && enif_realloc_binary(&binary_, size) == 0) throw std::bad_alloc();
    ErlNifBinary given = std::exchange(binary_, {});
    return enif_make_binary(env, &given);
  }

 private:
  ErlNifBinary binary_{};
};

}  // namespace pelemay::gpu
