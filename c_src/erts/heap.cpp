#include "erts/heap.hpp"

#include <cstring>

namespace pelemay::nif {

// No function tells this: `process_info` counts a process's own heap as full. An environment starts
// with its module, its process, and the two ends of its free words, which a new term must bear out.
Room room_for(ErlNifEnv* env, int64_t words, bool inline_terms) {
  if (!inline_terms) return Room::Unknown;
  const std::span<const Term> newest =
      InlineTerms::fields(enif_make_tuple1(env, enif_make_int(env, 0)));
  struct {
    const void* module;
    const void* process;
    const Term* free;
    const Term* end;
  } start{};
  std::memcpy(&start, env, sizeof(start));
  if (start.free != newest.data() + newest.size()) return Room::Unknown;
  return start.end - start.free > words ? Room::Enough : Room::Lacking;
}

CallerHeap read_caller_heap(ErlNifEnv* env, Term answer) {
  return {count_field(env, answer, "size"), count_field(env, answer, "limit")};
}

}  // namespace pelemay::nif
