// What a call asks `Pelemay.Runtime.Heap`: the size of the caller's heap, and room on it for a
// large result.
#pragma once

#include "runtime/heap/budget.hpp"
#include "runtime/terms/conversions.hpp"

namespace pelemay::nif {

constexpr int64_t kWordsOfACell = 2;
constexpr int64_t kWordsOfAFloat = 2;
// Below this many words, asking takes longer than the copy that it saves.
constexpr int64_t kWorthReserving = 4096;

enum class Room : uint8_t { Enough, Lacking, Unknown };

// Only speed depends on the answer. With no `inline_terms` it is Unknown.
Room room_for(ErlNifEnv* env, int64_t words, bool inline_terms);

inline Term heap_reservation_request(ErlNifEnv* env, int64_t words) {
  return make_tagged(env, "room", enif_make_int64(env, words));
}

inline Term heap_size_request(ErlNifEnv* env) { return enif_make_atom(env, "heap"); }
CallerHeap read_caller_heap(ErlNifEnv* env, Term answer);

}  // namespace pelemay::nif
