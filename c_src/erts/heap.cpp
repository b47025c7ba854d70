#include "erts/heap.hpp"

#include <cstring>

namespace pelemay::inline erts {

// No function of the VM tells this: `process_info` counts a process's own heap as full. An
// environment starts with its module, its process, and the two ends of its free words. A newly made
// term must confirm that layout before it is trusted.
HeapSpace heap_space_for(ErlNifEnv* env, int64_t words, bool inline_terms) {
  if (!inline_terms) return HeapSpace::Unknown;
  const std::span<const Term> newest =
      InlineTerms::fields(enif_make_tuple1(env, enif_make_int(env, 0)));
  struct {
    const void* module;
    const void* process;
    const Term* free;
    const Term* end;
  } start{};
  std::memcpy(&start, env, sizeof(start));
  if (start.free != newest.data() + newest.size()) return HeapSpace::Unknown;
  return start.end - start.free > words ? HeapSpace::Enough : HeapSpace::Lacking;
}

}  // namespace pelemay::inline erts
