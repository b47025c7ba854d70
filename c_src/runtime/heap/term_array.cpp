#include "runtime/heap/term_array.hpp"

#include <algorithm>
#include <utility>

namespace pelemay::runtime {

Term* TermArray::writable(ErlNifEnv* env, Term now, Term& node, int64_t shift) {
  constexpr int64_t kWords = kChildren + kLeaf;
  if (node != kNil && InlineTerms::words(node)[kMadeAt] == now)
    return const_cast<Term*>(InlineTerms::words(node));
  Term* const words = node != kNil ? new_copy(env, node, kWords) : allocate(env, kWords);
  if (node == kNil) std::fill_n(words + kChildren, kLeaf, kNil);
  words[0] = tuple_header(kWords - 1);
  words[kMadeAt] = now;
  words[kShift] = InlineTerms::small(shift);
  node = boxed_at(words);
  return words;
}

Term* TermArray::slot(ErlNifEnv* env, int64_t collections, Term& array, uint64_t index) {
  const Term now = InlineTerms::small(collections);
  int64_t shift = array == kNil ? 0 : shift_of(array);
  while (index >> shift >= kLeaf) {
    const Term first = std::exchange(array, kNil);
    writable(env, now, array, shift += kLeafBits)[kChildren] = first;
  }
  Term* child = &array;
  for (; shift >= 0; shift -= kLeafBits)
    child = writable(env, now, *child, shift) + kChildren + (index >> shift) % kLeaf;
  return child;
}

}  // namespace pelemay::runtime
