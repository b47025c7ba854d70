// These are the requests that more than one kind of call makes in an upcall.
// `Pelemay.Runtime.Upcalls` answers them.
#pragma once

#include <functional>

#include "runtime/terms/conversions.hpp"
#include "runtime/terms/resource.hpp"

namespace pelemay::runtime {

// Below this many words, a heap reservation takes longer than the copy that it saves.
constexpr int64_t kWorthReserving = 4096;

inline Term heap_reservation_request(ErlNifEnv* env, int64_t words) {
  return make_tagged(env, "reserve", enif_make_int64(env, words));
}

// The reply to this is the caller's `:max_heap_size` in bytes.
inline Term heap_limit_request(ErlNifEnv* env) { return enif_make_atom(env, "heap_limit"); }
inline size_t read_count(ErlNifEnv* env, Term reply) {
  ErlNifUInt64 count = 0;
  enif_get_uint64(env, reply, &count);
  return count;
}

// An Awaited arranges for `wake` to be called when the caller is needed again. It returns false
// instead if the caller is needed already.
using Awaited = std::function<bool(std::function<void()> wake)>;

// This request has the caller sleep in a `receive`, where it holds no scheduler, until a worker or
// a device has done its part. `subscribe` is a method of `event` that behaves as an Awaited.
template <typename Event, typename Subscribe>
Term wait_request(ErlNifEnv* env, const std::shared_ptr<Event>& event, Subscribe subscribe) {
  auto awaited = std::make_unique<Awaited>([weak = std::weak_ptr(event), subscribe](auto wake) {
    const auto alive = weak.lock();
    return alive && (*alive.*subscribe)(std::move(wake));
  });
  return make_tagged(env, "wait", Resource<Awaited>::make(env, std::move(awaited)));
}

}  // namespace pelemay::runtime
