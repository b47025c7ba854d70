// This file tells how much space a result needs on the caller's heap, and whether the heap has it.
#pragma once

#include "erts/terms.hpp"

namespace pelemay::inline erts {

constexpr int64_t kWordsOfACell = 2;
constexpr int64_t kWordsOfAFloat = 2;

enum class HeapSpace : uint8_t { Enough, Lacking, Unknown };

// Only speed depends on the answer of `heap_space_for`. Without `inline_terms` it is Unknown.
HeapSpace heap_space_for(ErlNifEnv* env, int64_t words, bool inline_terms);

}  // namespace pelemay::inline erts
