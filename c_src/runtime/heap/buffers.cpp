#include "runtime/heap/buffers.hpp"

#include <utility>

#include "runtime/heap/release_thread.hpp"

namespace pelemay::runtime {

uint8_t* Buffers::add(size_t bytes) {
  ErlNifBinary& slot = all_.emplace_back();
  budget_.take(bytes);
  if (ErlNifBinary binary; enif_alloc_binary(bytes, &binary) != 0) return (slot = binary).data;
  budget_.give_back(bytes);
  throw std::bad_alloc();
}

void Buffers::drop(size_t number) {
  ErlNifBinary binary = std::exchange(all_[number], {});
  if (binary.data == nullptr) return;
  budget_.give_back(binary.size);
  release_memory(binary.size, [binary]() mutable { enif_release_binary(&binary); });
}

Term Buffers::to_term(ErlNifEnv* env, size_t number, size_t bytes) {
  ErlNifBinary binary = std::exchange(all_[number], {});
  budget_.give_back(binary.size);
  if (binary.size - bytes > bytes / 8) enif_realloc_binary(&binary, bytes);
  const bool has_spare = binary.size > bytes;
  const Term whole = enif_make_binary(env, &binary);
  return has_spare ? enif_make_sub_binary(env, whole, 0, bytes) : whole;
}

}  // namespace pelemay::runtime
