// What a call asks `Pelemay.Runtime.Heap`: the size of the caller's heap, and room on it for a
// large result.
#pragma once

#include "erts/terms.hpp"

namespace pelemay::inline erts {

constexpr int64_t kWordsOfACell = 2;
constexpr int64_t kWordsOfAFloat = 2;

enum class HeapSpace : uint8_t { Enough, Lacking, Unknown };

// Only speed depends on the answer. With no `inline_terms` it is Unknown.
HeapSpace heap_space_for(ErlNifEnv* env, int64_t words, bool inline_terms);

}  // namespace pelemay::inline erts
