// Asks `Pelemay.Runtime.Heap` for room on the caller's heap, before a large result is built.
#pragma once

#include "nif/convert.hpp"

namespace pelemay::nif {

// In words. Below this, asking takes longer than the copy that it saves.
constexpr int64_t kWorthRoom = int64_t{16} << 10;

constexpr int64_t kWordsOfACell = 2;
constexpr int64_t kWordsOfAFloat = 2;

inline Term question_of_room(ErlNifEnv* env, int64_t words) {
  return make_tagged(env, "room", enif_make_int64(env, words));
}

inline bool grants_room(ErlNifEnv* env, Term reply) { return reply == enif_make_atom(env, "room"); }

}  // namespace pelemay::nif
